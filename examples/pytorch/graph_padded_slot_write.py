# Report: https://github.com/NVIDIA/TensorRT-LLM/pull/18673 (this is a stand-in kernel with the same mistake)
# Finding: out-of-bounds write in put_keys, 128 bytes before the 524,288-byte cache. Padded rows carry slot
#   -1, so only the replay of a short batch does it.
# Without cufence: 64 elements of another layer's cache are damaged.
# With the argument `correct`: padded rows are masked.
import sys

import torch
import triton
import triton.language as tl


@triton.jit
def put_keys(keys, slots, cache, WIDTH: tl.constexpr, MASKED: tl.constexpr):
    row = tl.program_id(0)
    column = tl.arange(0, WIDTH)
    slot = tl.load(slots + row)
    key = tl.load(keys + row * WIDTH + column)
    if MASKED:
        tl.store(cache + slot * WIDTH + column, key, mask=slot >= 0)
    else:
        tl.store(cache + slot * WIDTH + column, key)


def step():
    keys = torch.tanh(hidden @ weight)
    put_keys[(16,)](keys, slots, cache, WIDTH=64, MASKED="correct" in sys.argv)
    return keys.float().softmax(-1)


other_layer = torch.zeros(4096, 64, device="cuda", dtype=torch.float16)
cache = torch.zeros(4096, 64, device="cuda", dtype=torch.float16)
hidden = torch.ones(16, 64, device="cuda", dtype=torch.float16)
weight = torch.ones(64, 64, device="cuda", dtype=torch.float16)
slots = torch.arange(16, device="cuda")
step()  # compiles and loads the kernels before the capture
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    step()

for live in 16, 16, 11, 16:
    slots.copy_(torch.tensor(list(range(live)) + [-1] * (16 - live)))
    graph.replay()
torch.cuda.synchronize()
print("damaged elements of the other layer (should be 0):", other_layer.count_nonzero().item())
