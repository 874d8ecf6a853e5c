# A made-up bug, with no public report.
# Finding: out-of-bounds write in stage, right after a 1,024-byte tensor. Graphs for larger sizes, captured
#   before and after, use the same memory of their shared pool.
# Without cufence: nothing shows.
# With the argument `correct`: the last position is inside the tensor.
import sys

import torch
import triton
import triton.language as tl


@triton.jit
def stage(staged, positions, highest, COUNT: tl.constexpr):
    position = tl.load(positions + tl.arange(0, COUNT))
    tl.store(staged + position, position)
    tl.store(highest, tl.max(position, 0))


def step(count):
    staged = torch.empty(count, dtype=torch.int32, device="cuda")
    stage[(1,)](staged, positions, highest, COUNT=count)


positions = torch.arange(4096, dtype=torch.int32, device="cuda")
highest = torch.zeros(1, dtype=torch.int32, device="cuda")
pool, graphs = torch.cuda.graph_pool_handle(), {}
for count in 4096, 256, 1024:
    step(count)  # compiles and loads the kernel before the capture
    graphs[count] = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graphs[count], pool=pool):
        step(count)
for graph in graphs.values():
    graph.replay()
torch.cuda.synchronize()

positions[255] = 255 if "correct" in sys.argv else 256
graphs[256].replay()
torch.cuda.synchronize()
print("highest position (should be 255):", highest.item())
