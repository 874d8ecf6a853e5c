# Report: https://github.com/deepbeepmeep/Wan2GP/pull/1628 (this is a stand-in with the same mistake)
# Finding, by cufence hunt: read of uninitialized memory in the 32,768-byte cache. Its unwritten rows get a
#   weight of zero, but zero times a NaN is a NaN.
# Without cufence: the result is all NaNs, because a freed tensor left some there.
# With the argument `correct`: the cache starts as zeros.
import sys

import torch

make = torch.zeros if "correct" in sys.argv else torch.empty
weights = torch.zeros(128, device="cuda")
weights[:100] = 0.01
torch.full((128, 64), float("nan"), device="cuda")
cache = make(128, 64, device="cuda")
cache[:100] = 1
print("NaNs (should be 0):", (weights @ cache).isnan().sum().item())
