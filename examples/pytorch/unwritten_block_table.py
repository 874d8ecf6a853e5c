# Report: https://github.com/sgl-project/sglang/pull/1782 (this is a stand-in kernel with the same mistake)
# Finding, by cufence hunt: read of uninitialized memory in fetch_blocks, in the 1,024-byte table. Its padded
#   rows are never written.
# Without cufence: an illegal address, because a freed tensor left its bits there.
# With the argument `correct`: the table starts as zeros.
import sys

import torch
import triton
import triton.language as tl


@triton.jit
def fetch_blocks(table, cache, blocks, WIDTH: tl.constexpr):
    request = tl.program_id(0)
    column = tl.arange(0, WIDTH)
    block = tl.load(table + request * 64).to(tl.int64)
    tl.store(blocks + request * WIDTH + column, tl.load(cache + block * WIDTH + column))


make = torch.zeros if "correct" in sys.argv else torch.empty
cache = torch.ones(32, 64, device="cuda")
blocks = torch.zeros(4, 64, device="cuda")
torch.full((4, 64), 0.5, device="cuda")
table = make(4, 64, device="cuda", dtype=torch.int32)
table[:3] = 9
fetch_blocks[(4,)](table, cache, blocks, WIDTH=64)
print("ones (should be 256):", (blocks == 1).sum().item())
