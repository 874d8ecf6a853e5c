"""The real Dr.Jit wheel on the simulated driver: drjit_arrays.py SCENARIO

The simulator cannot run the kernels that Dr.Jit writes, so its own are launched on Dr.Jit's arrays."""

import ctypes
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import drjit as dr
from drjit.cuda import Bool, UInt32

core = ctypes.CDLL(str(Path(dr.__file__).with_name("libdrjit-core.so")))
core._Z15jit_cuda_streamv.restype = core._Z16jit_cuda_contextv.restype = ctypes.c_void_p
driver = ctypes.CDLL("libcuda.so.1")


def empty(size):
    array = dr.empty(UInt32, size)
    dr.make_opaque(array)
    return array


def address_of(array):
    address = ctypes.c_void_p()
    core._Z20jit_var_dec_ref_implj(core._Z12jit_var_datajPPv(array.index, ctypes.byref(address)))
    return address.value


def fill(address, first, count=1):
    module, function = ctypes.c_void_p(), ctypes.c_void_p()
    driver.cuCtxSetCurrent(ctypes.c_void_p(core._Z16jit_cuda_contextv()))
    ptx = Path(os.environ["ROOT"], "examples/driver/kernels.ptx").read_bytes()
    driver.cuModuleLoadData(ctypes.byref(module), ptx)
    driver.cuModuleGetFunction(ctypes.byref(function), module, b"fill_words")
    values = [ctypes.c_uint64(value) for value in (address, first, count, 7)]
    parameters = (ctypes.c_void_p * 4)(*map(ctypes.addressof, values))
    stream = ctypes.c_void_p(core._Z15jit_cuda_streamv())
    assert driver.cuLaunchKernel(function, 1, 1, 1, 256, 1, 1, 0, stream, parameters, None) == 0
    dr.sync_thread()


def table_in_a_dead_arrays_block():
    earlier = empty(1_000_000)
    del earlier
    return empty(600_000)


def inside_rounding():
    table = table_in_a_dead_arrays_block()
    fill(address_of(table), 602_000)


def past_block():
    table = table_in_a_dead_arrays_block()
    fill(address_of(table), 1 << 20)


def after_free():
    table = empty(1000)
    address = address_of(table)
    del table
    fill(address, 0)


def use_sizes(seed):
    total, kept = 0, []
    for step in range(60):
        size = (seed + step) * 37 % 500 + 1
        kept = [*kept[-3:], UInt32(list(range(size)))]
        mask = Bool([index % 3 == 0 for index in range(size + 1)])
        total += sum(memoryview(kept[-1].memview())) + sum(dr.compress(mask).memview())
    return total


def correct():
    """Prints only what must be as it is natively."""
    print(use_sizes(0))
    with ThreadPoolExecutor(4) as threads:
        print(list(threads.map(use_sizes, range(4))))
    dr.flush_malloc_cache()
    dr.detail.malloc_clear_statistics()
    for size in range(1 << 20, 3 << 20, 100_000):
        empty(size)
    print(dr.detail.malloc_watermark(dr.JitBackend.CUDA))
    try:
        empty((1 << 32) - 1)
    except RuntimeError as error:
        print("out of memory" in str(error) + str(error.__cause__))
    print(use_sizes(1))


def restarted():
    print(use_sizes(0))
    core._Z12jit_shutdowni(0)
    core._Z8jit_initj(2)
    print(use_sizes(0))
    inside_rounding()


globals()[sys.argv[1]]()
