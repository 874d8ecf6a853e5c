# Report: https://github.com/thunlp/TritonBench/issues/12 (this is a stand-in kernel with the same mistake)
# Finding, by cufence hunt: out-of-bounds read in add_rows, up to 128 bytes before the 8,192-byte rows.
#   Padding has the index -1, and is only weighted with zero. With the argument `loop`, cufence run finds it
#   too.
# Without cufence: the sum is NaN if the tensor before holds an infinity.
# With the argument `correct`: the load is masked.
import sys

import torch
import triton
import triton.language as tl


@triton.jit
def add_rows(picks, rows, total, COUNT: tl.constexpr, WIDTH: tl.constexpr, LEAST: tl.constexpr):
    pick = tl.load(picks + tl.arange(0, COUNT))[:, None]
    column = tl.arange(0, WIDTH)
    picked = tl.load(rows + pick * WIDTH + column, mask=pick >= LEAST, other=0)
    tl.store(total + column, tl.sum(picked * (pick >= 0), 0))


picks = torch.tensor([0, 1, 2, 3, 4, -1, -1, -1], device="cuda")
total = torch.zeros(32, device="cuda")
for _ in range(4 if "loop" in sys.argv else 1):
    rows = torch.ones(64, 32, device="cuda")
    add_rows[(1,)](picks, rows, total, COUNT=8, WIDTH=32, LEAST=0 if "correct" in sys.argv else -1)
print("fives (should be 32):", (total == 5).sum().item())
