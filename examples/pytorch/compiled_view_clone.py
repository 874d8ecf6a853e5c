# After https://github.com/pytorch/pytorch/issues/192226, a bug of Inductor's in PyTorch 2.11.
# Finding: out-of-bounds read in a kernel that Inductor wrote, right after a 131,072-byte buffer. It stores
#   the right half of a tensor compactly, and then copies from that with the whole tensor's strides.
# Without cufence: the sum is wrong.
# With the argument `correct`: the function is not compiled. With `graph`: it is compiled with CUDA graphs.
import sys

import torch
import triton
import triton.language as tl


@triton.jit
def halve_rows(rows, stride, WIDTH: tl.constexpr):
    row = rows + tl.program_id(0) * stride + tl.arange(0, WIDTH)
    tl.store(row, tl.load(row) * 0.5)


def right_half(x):
    right = (x + 1)[:, 512:]
    halve_rows[(64,)](right, right.stride(0), WIDTH=512)
    return right * 3


if "correct" not in sys.argv:
    right_half = torch.compile(right_half, mode="reduce-overhead" if "graph" in sys.argv else "default")
x = torch.ones(64, 1024, device="cuda")
print("sum (should be 98304.0):", right_half(x).sum().item())
