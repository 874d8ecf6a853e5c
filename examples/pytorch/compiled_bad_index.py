# A made-up bug, with no public report.
# Finding: device-assert in a kernel that Inductor wrote, compiled from the line that indexes.
# Without cufence: the assertion names a generated file, and the traceback a later line.
# With the argument `correct`: every id is in range. With `graph`: it happens in a replay of a CUDA graph.
import sys

import torch

table = torch.ones(1000, 64, device="cuda")


@torch.compile(mode="reduce-overhead" if "graph" in sys.argv else "default")
def embed(ids):
    rows = table[ids]
    return (rows * 2).sum(-1)


ids = torch.arange(256, device="cuda")
for _ in range(3):
    embed(ids)
ids[17] = 999 if "correct" in sys.argv else 1003
print("sum (should be 32768.0):", embed(ids).sum().item())
