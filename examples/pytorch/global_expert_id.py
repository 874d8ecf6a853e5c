# Report: https://github.com/ROCm/aiter/pull/2478 (this is a stand-in kernel with the same mistake)
# Finding: suspected out-of-bounds read in first_row, 40 MiB past the 8,388,608-byte weights. This rank has
#   four experts, and the kernel is given an expert's number among all ranks.
# Without cufence: an illegal address, or another layer's weights.
# With the argument `correct`: it is given the rank's own number.
import sys

import torch
import triton
import triton.language as tl


@triton.jit
def first_row(expert, weights, row, stride, WIDTH: tl.constexpr):
    column = tl.arange(0, WIDTH)
    tl.store(row + column, tl.load(weights + tl.load(expert) * stride + column))


weights = torch.ones(4, 1024, 1024, device="cuda", dtype=torch.float16)
row = torch.zeros(1024, device="cuda", dtype=torch.float16)
expert = torch.tensor([24 % 4 if "correct" in sys.argv else 24], device="cuda")
first_row[(1,)](expert, weights, row, weights.stride(0), WIDTH=1024)
print("ones (should be 1024):", (row == 1).sum().item())
