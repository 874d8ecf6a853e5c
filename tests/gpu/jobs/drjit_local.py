"""A bug of Dr.Jit 1.5's own. An evaluated loop stores a local array while that has one lane, and its
next kernel loads it with the stride of 10,000 lanes."""

import drjit as dr
from drjit.cuda import UInt32

local, lanes = dr.alloc_local(UInt32, 32), dr.arange(UInt32, 10_000)


def body(index, local):
    local[index] = lanes
    return index + 1, local


_, local = dr.while_loop((UInt32(0), local), lambda index, _: index < 32, body, mode="evaluated")
print(local[31])
