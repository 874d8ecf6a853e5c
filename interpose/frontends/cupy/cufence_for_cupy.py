"""CuPy's adapter: bypasses the default pool, unless the user has set an allocator."""

from __future__ import annotations

from typing import Any

from cufence_library import KEEP, STREAM_ORDERED, ImportHooks, note_pool, pool_plan


def bypass_pool(cupy: Any) -> None:
    plan, pool = pool_plan(), cupy.get_default_memory_pool()
    if plan == KEEP or cupy.cuda.get_allocator() != pool.malloc:
        return
    malloc_async = getattr(cupy.cuda, "malloc_async", None) if plan == STREAM_ORDERED else None

    def allocate(size: int) -> Any:
        # Memory allocated in a stream capture belongs to the graph, which CuPy's programs do not expect.
        stream = cupy.cuda.get_current_stream()
        if stream.ptr and hasattr(stream, "is_capturing") and stream.is_capturing():
            return pool.malloc(size)
        return malloc_async(size) if malloc_async else cupy.cuda.MemoryPointer(cupy.cuda.Memory(size), 0)

    cupy.cuda.set_allocator(allocate)
    note_pool("CuPy", "CuPy's pool was bypassed, so that each array is a buffer.")


BEFORE_IMPORT: ImportHooks = {}
AFTER_IMPORT: ImportHooks = {"cupy": bypass_pool}
