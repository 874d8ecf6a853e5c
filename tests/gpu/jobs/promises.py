"""What programs rely on in CuPy's and JAX's pools, and in PyTorch's green contexts: promises.py NAME

Each prints what must be as it is natively.
"""

import gc
import sys
import time
from concurrent.futures import ThreadPoolExecutor

MIB = 1 << 20


def cupy_pool():
    import cupy

    def refusal_of(size):
        try:
            cupy.empty(size, dtype="uint8")
        except cupy.cuda.memory.OutOfMemoryError as error:
            return str(error)

    def books():
        return pool.used_bytes(), pool.total_bytes(), pool.free_bytes(), pool.n_free_blocks()

    pool = cupy.get_default_memory_pool()
    array = cupy.ones(MIB + 1)
    print(books(), cupy.cuda.get_allocator() == pool.malloc, array.data.ptr % 512)
    print(float((array * 2 + 1).sum()), books(), cupy.empty(0).data.ptr)
    print(refusal_of(1 << 40), books())
    print(len(cupy.cuda.runtime.ipcGetMemHandle(array.data.ptr)))
    with ThreadPoolExecutor(1) as thread:
        print(thread.submit(lambda: float(cupy.ones(77).sum())).result())
    for _ in range(3):
        with cupy.cuda.Stream(non_blocking=True) as stream:
            doubled = cupy.ones(1001) * 2
            stream.begin_capture()
            cupy.add(doubled * 2, 1, out=doubled)
            graph = stream.end_capture()
            graph.launch(stream)
            print(float(doubled.sum()))
        del stream, graph, doubled
    pool.free_all_blocks()
    print(books())
    pool.set_limit(size=32 * MIB)
    print(refusal_of(64 * MIB), refusal_of(MIB))
    array.data.mem.free()
    print(books())


def jax_pool():
    import jax

    jax.numpy.ones(5).block_until_ready()
    statistics = jax.devices()[0].memory_stats()
    print(statistics["bytes_limit"], sorted(statistics))


def green_contexts():
    import torch
    from torch.cuda.green_contexts import GreenContext

    outside = torch.ones(1000, device="cuda")
    for _ in range(3):
        green = GreenContext.create(num_sms=16, device_id=0)
        green.set_context()
        product = torch.ones(512, 512, device="cuda") @ torch.ones(512, 512, device="cuda")
        green.pop_context()
        torch.cuda.synchronize()
        del green
        gc.collect()
        print((product + outside[0]).sum().item())
        del product
        time.sleep(0.2)  # for cufence's own thread to make a round


def texture():
    import torch
    from cuda.bindings import driver

    tensor, resource = torch.ones(1000, device="cuda"), driver.CUDA_RESOURCE_DESC()
    resource.resType = driver.CUresourcetype.CU_RESOURCE_TYPE_LINEAR
    linear = resource.res.linear
    linear.devPtr, linear.sizeInBytes = tensor.data_ptr(), tensor.nbytes
    linear.format, linear.numChannels = driver.CUarray_format.CU_AD_FORMAT_FLOAT, 1
    print(driver.cuTexObjectCreate(resource, driver.CUDA_TEXTURE_DESC(), None)[0].name)


globals()[sys.argv[1]]()
