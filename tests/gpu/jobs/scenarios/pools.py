"""torch.cuda.MemPool."""

import ctypes
import os

import torch
from common import ones, total


def plain():
    pool = torch.cuda.MemPool()
    with torch.cuda.use_mem_pool(pool):
        tensor = ones(3001)
    result = total(tensor), [segment["total_size"] for segment in pool.snapshot()]
    del tensor
    return result


def own_allocator():
    """Needs libown_pool.so, built from own_pool.c, in the working folder."""
    path = os.path.abspath("libown_pool.so")
    allocator = torch.cuda.memory.CUDAPluggableAllocator(path, "own_pool_allocate", "own_pool_free")
    pool = torch.cuda.MemPool(allocator.allocator())
    with torch.cuda.use_mem_pool(pool):
        tensor = ones(3001)
    library = ctypes.CDLL(path)
    start = ctypes.c_uint64.in_dll(library, "own_pool_last_start").value
    size = ctypes.c_size_t.in_dll(library, "own_pool_last_size").value
    assert start <= tensor.data_ptr() < start + size
    result = total(tensor), size
    del tensor, pool  # The pool calls its allocator as it goes.
    return result
