# Report: https://github.com/sgl-project/sglang/pull/28034 (this is a stand-in kernel with the same mistake)
# Finding: suspected race in flag_ends over the 128-byte positions, and then its write 4 GiB out of bounds.
#   The side stream does not wait for the one that replaces the placeholders.
# Without cufence: an illegal address.
# With the argument `correct`: it waits.
import sys

import torch
import triton
import triton.language as tl


@triton.jit
def flag_ends(positions, flags, WIDTH: tl.constexpr):
    row = tl.program_id(0)
    tl.store(flags + row * WIDTH + tl.load(positions + row), 1)


flags = torch.zeros(16, 512, device="cuda", dtype=torch.int32)
positions = torch.zeros(16, device="cuda", dtype=torch.int64)
side = torch.cuda.Stream()
flag_ends[(16,)](positions, flags, WIDTH=512)  # compiles and loads the kernel
torch.cuda._sleep(1)
positions.fill_(1 << 30)
torch.cuda.synchronize()

torch.cuda._sleep(1_000_000_000)  # stands for a step's work
positions.fill_(7)
if "correct" in sys.argv:
    side.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(side):
    flag_ends[(16, 1)](positions, flags, WIDTH=512)
torch.cuda.synchronize()
print("flags at 7 (should be 16):", flags[:, 7].sum().item())
