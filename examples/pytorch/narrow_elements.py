# Finding: out-of-bounds read in count_flags, right after the 3,008 one-byte flags. Three tiles of 1,024 have
#   no mask, so they reach 64 bytes too far, with loads that are wider than an element.
# Without cufence: the count includes whatever lies behind the flags.
# With the argument `correct`: the load is masked. With `halves`: 5,000 halves in tiles of 512.
import sys

import torch
import triton
import triton.language as tl


@triton.jit
def count_flags(counts, flags, SIZE: tl.constexpr, TILE: tl.constexpr, MASKED: tl.constexpr):
    at = tl.program_id(0) * TILE + tl.arange(0, TILE)
    if MASKED:
        tile = tl.load(flags + at, mask=at < SIZE, other=0)
    else:
        tile = tl.load(flags + at)
    tl.store(counts + tl.program_id(0), tl.sum(tile.to(tl.int32)))


dtype, size, tile_size = (torch.float16, 5000, 512) if "halves" in sys.argv else (torch.int8, 3008, 1024)
tiles = triton.cdiv(size, tile_size)
flags = torch.ones(size, dtype=dtype, device="cuda")
counts = torch.empty(tiles, dtype=torch.int32, device="cuda")
count_flags[(tiles,)](counts, flags, SIZE=size, TILE=tile_size, MASKED="correct" in sys.argv)
torch.cuda.synchronize()
print(f"flags set (should be {size}):", counts.sum().item())
