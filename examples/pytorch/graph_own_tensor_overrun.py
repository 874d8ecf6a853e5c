# Report: https://github.com/linkedin/Liger-Kernel/issues/1375 (this is a stand-in kernel with the same
#   mistake, and the capture is our addition)
# Finding: out-of-bounds write in spread_grad, past a 4,096-byte tensor that was made during the capture. Its
#   size leaves out the images' height, so the kernel writes 28,672 bytes too many.
# Without cufence: the 1,024 elements of the next tensor are damaged.
# With the argument `correct`: the size counts every dimension.
import sys

import torch
import triton
import triton.language as tl


@triton.jit
def spread_grad(dy, dx, stride, AREA: tl.constexpr):
    at = tl.program_id(0) * stride + tl.arange(0, AREA)
    tl.store(dx + at, tl.load(dy + at) * 2)


def step(dy):
    planes = dy.shape[0] * dy.shape[1]
    dx = torch.empty(dy.numel() if "correct" in sys.argv else planes * dy.shape[-1], device="cuda")
    neighbour = torch.zeros(1024, device="cuda")
    spread_grad[(planes,)](dy, dx, dy.stride(1), AREA=dy.stride(1))
    return dx, neighbour


step(torch.ones(4, 32, 64, device="cuda"))  # With three dimensions, the size is right.
images = torch.ones(4, 32, 8, 8, device="cuda")
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    dx, neighbour = step(images)
graph.replay()
torch.cuda.synchronize()
print("damaged elements of the neighbour (should be 0):", neighbour.count_nonzero().item())
