# A made-up bug, with no public report.
# Finding: out-of-bounds write, one element before a 4,004-byte tensor that was made during the capture. It
#   does not fault, and three nodes of the graph use the tensor; --mode strict names set_one.
# With the argument `slack`: one element after the tensor, in the 12 bytes that its alignment leaves.
# Without cufence: nothing shows.
# With the argument `correct`: the tensor's last element.
import sys

import torch
import triton
import triton.language as tl


@triton.jit
def set_one(values, position):
    tl.store(values + tl.load(position), 1.5)


def step():
    values = torch.zeros(1001, device="cuda")
    set_one[(1,)](values, position)
    return values.mul_(2)


position = torch.zeros(1, dtype=torch.int64, device="cuda")
step()  # compiles and loads the kernels before the capture
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    output = step()

position.fill_(1000 if "correct" in sys.argv else 1001 if "slack" in sys.argv else -1)
graph.replay()
torch.cuda.synchronize()
print("sum (should be 3.0):", output.sum().item())
