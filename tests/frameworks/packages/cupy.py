"""Made up: the part of CuPy that the hook uses, on the driver API. Its pool has a segment for each block."""

import ctypes
from types import SimpleNamespace

DRIVER = ctypes.CDLL("libcuda.so.1")
STREAM = SimpleNamespace(ptr=0)


class CUDARuntimeError(RuntimeError):
    def __init__(self, status):
        self.status = status


class OutOfMemoryError(MemoryError):
    pass


class UnownedMemory:
    def __init__(self, ptr, size, owner, device_id):
        self.ptr, self.size, self.owner, self.device_id = ptr, size, owner, device_id


class Memory(UnownedMemory):
    def __init__(self, size):
        address = ctypes.c_uint64()
        make_context()
        status = DRIVER.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(size))
        if status:
            raise CUDARuntimeError(status)
        super().__init__(address.value, size, None, 0)


class MemoryPointer:
    def __init__(self, mem, offset):
        self.mem, self.ptr, self.device_id = mem, mem.ptr + offset, mem.device_id


class MemoryPool:
    def __init__(self, allocator=lambda size: MemoryPointer(Memory(size), 0)):
        self.allocator, self.segments = allocator, []

    def malloc(self, size):
        self.segments.append(self.allocator(size))
        return self.segments[-1]

    def free_all_blocks(self):
        self.segments.clear()

    def total_bytes(self):
        return sum(segment.mem.size for segment in self.segments)

    def get_limit(self):
        return 0


def make_context():
    context = ctypes.c_void_p()
    DRIVER.cuInit(0)
    DRIVER.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    DRIVER.cuCtxSetCurrent(context)


_default_memory_pool = MemoryPool()
ALLOCATORS = [_default_memory_pool.malloc]

cuda = SimpleNamespace(
    get_allocator=lambda: ALLOCATORS[-1],
    set_allocator=ALLOCATORS.append,
    get_current_stream=lambda: STREAM,
    runtime=SimpleNamespace(memGetInfo=make_context, getDevice=lambda: 0, CUDARuntimeError=CUDARuntimeError),
    memory=SimpleNamespace(OutOfMemoryError=OutOfMemoryError),
    Memory=Memory,
    MemoryPointer=MemoryPointer,
    MemoryPool=MemoryPool,
    UnownedMemory=UnownedMemory,
)


def get_default_memory_pool():
    return _default_memory_pool
