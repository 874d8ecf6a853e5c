# A made-up bug, with no public report.
# Finding: out-of-bounds write in scatter_rows, right after the 4,096-byte output, in a replay of a graph that
#   torch.compile captured. The ids were valid until then.
# Without cufence: nothing shows.
# With the argument `correct`: the last ids are valid too.
import sys

import torch
import triton
import triton.language as tl


@triton.jit
def scatter_rows(values, ids, output, COUNT: tl.constexpr):
    at = tl.arange(0, COUNT)
    tl.store(output + tl.load(ids + at), tl.load(values + at))


@torch.compile(mode="reduce-overhead", fullgraph=True)
def permute(values, ids):
    output = torch.empty_like(values)
    scatter_rows[(1,)](values, ids, output, COUNT=1024)
    return output


values = torch.ones(1024, device="cuda")
ids = torch.arange(1024, device="cuda")
for _ in range(3):  # PyTorch warms up, captures, and replays.
    torch.compiler.cudagraph_mark_step_begin()
    permute(values, ids.flip(0))
torch.cuda.synchronize()

torch.compiler.cudagraph_mark_step_begin()
result = permute(values, ids + (0 if "correct" in sys.argv else 1))
torch.cuda.synchronize()
print("sum (should be 1024.0):", result.sum().item())
