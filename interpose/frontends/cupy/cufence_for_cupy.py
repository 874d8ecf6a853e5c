"""CuPy's adapter: stands behind the default pool.

The pool keeps its books, its limit and its hooks, but on segments that have no memory behind them. For each
block that it hands out, the array gets a buffer from the library instead.
"""

from __future__ import annotations

import collections
import ctypes
import gc
import itertools
from typing import Any

from cufence_library import KEEP, LIBRARY, ImportHooks, note_pool, pool_plan

# Far above any real address, and further apart than any segment is long.
UNBACKED_ADDRESSES = range(1 << 56, 1 << 63, 1 << 44)
OUT_OF_MEMORY = 2  # cudaErrorMemoryAllocation

allocate, free, give_back = (
    LIBRARY.cufence_cupy_allocate,
    LIBRARY.cufence_cupy_free,
    LIBRARY.cufence_cupy_give_back,
)
allocate.argtypes, allocate.restype = [ctypes.c_int, ctypes.c_void_p, ctypes.c_uint64], ctypes.c_uint64
free.argtypes = [ctypes.c_uint64]
give_back.argtypes = [ctypes.c_int, ctypes.c_void_p, ctypes.c_bool]


class Segment:
    """Lives as long as the pool has the segment. It is `__del__` that matters, so that needs no global."""

    counts: collections.Counter[tuple[int, int]] = collections.Counter()
    give_back = give_back

    def __init__(self, device: int, stream: int) -> None:
        self.place = device, stream
        self.counts[self.place] += 1

    def __del__(self) -> None:
        self.counts[self.place] -= 1
        self.give_back(*self.place, not self.counts[self.place])


def make_pool(cuda: Any) -> Any:
    addresses = itertools.cycle(UNBACKED_ADDRESSES)

    def new_segment(size: int) -> Any:
        cuda.runtime.memGetInfo()  # makes the context, as cudaMalloc would
        device = cuda.runtime.getDevice()
        segment = Segment(device, cuda.get_current_stream().ptr)
        return cuda.MemoryPointer(cuda.UnownedMemory(next(addresses), size, segment, device), 0)

    class ArrayMemory(cuda.UnownedMemory):  # type: ignore[misc]
        """`block` is the pool's. `fallback` is the driver's memory, where the library had none."""

        ptr: int
        block = fallback = None
        free_buffer = free

        def free(self) -> None:
            if self.block is not None and self.fallback is None:
                self.free_buffer(self.ptr)
            self.ptr, self.block, self.fallback = 0, None, None

        __del__ = free

    def memory_for(block: Any, size: int) -> Any:
        address, fallback = allocate(block.device_id, cuda.get_current_stream().ptr, size), None
        try:
            fallback = None if address else cuda.Memory(size)
        except cuda.runtime.CUDARuntimeError as error:
            if error.status != OUT_OF_MEMORY:
                raise
            return None
        memory = ArrayMemory(fallback.ptr if fallback else address, size, None, block.device_id)
        memory.block, memory.fallback = block, fallback
        return memory

    class MemoryPool(cuda.MemoryPool):  # type: ignore[misc]
        def malloc(self, size: int) -> Any:
            block = super().malloc(size)
            if not size:
                return block
            memory = memory_for(block, size)
            if memory is None:
                gc.collect()
                memory = memory_for(block, size)
            if memory is None:
                rounded, block = block.mem.size, None
                self.free_all_blocks()
                raise cuda.memory.OutOfMemoryError(rounded, self.total_bytes(), self.get_limit())
            return cuda.MemoryPointer(memory, 0)

    return MemoryPool(new_segment)


def replace_pool(cupy: Any) -> None:
    if pool_plan() == KEEP or cupy.cuda.get_allocator() != cupy._default_memory_pool.malloc:
        return
    cupy._default_memory_pool = make_pool(cupy.cuda)
    cupy.cuda.set_allocator(cupy._default_memory_pool.malloc)
    note_pool("CuPy", "CuPy kept its pool, and each array was a buffer of its own.")


BEFORE_IMPORT: ImportHooks = {}
AFTER_IMPORT: ImportHooks = {"cupy": replace_pool}
