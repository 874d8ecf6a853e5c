/* What the heap costs, and how it answers questions. Each scenario checks itself. */
#include <sys/mman.h>
#include <sys/resource.h>

#include "tests/jobs/programs/scenario.h"

static uint64_t mapped(void)
{
    return SIMULATOR(cufence_sim_mapped_bytes)();
}

static size_t available(void)
{
    size_t bytes, total;
    CHECK(cuMemGetInfo(&bytes, &total));
    return bytes;
}

static void train(CUstream stream, int steps)
{
    static const size_t sizes[] = {4, 1000, 4096, 33408, 1000, 300000, 4, 3 * MIB};
    CUdeviceptr tensors[8];
    for (int step = 0; step < steps; step++) {
        for (int i = 0; i < 8; i++) {
            CHECK(cuMemAllocAsync(&tensors[i], sizes[i], stream));
            LAUNCH(stream, "fill_bytes", tensors[i], sizes[i] - 1, 1, 7);
        }
        for (int i = 0; i < 8; i++)
            CHECK(cuMemFreeAsync(tensors[i], stream));
    }
    CHECK(cuStreamSynchronize(stream));
}

static void steady_loop(void)
{
    CUstream stream = scenario_stream();
    uint64_t launches, mappings;
    for (int steps = 200; steps <= 1000; steps += 800) {
        launches = SIMULATOR(cufence_sim_launches)("cufence_redzones");
        mappings = SIMULATOR(cufence_sim_calls)("cuMemMap");
        train(stream, steps);
    }
    launches = SIMULATOR(cufence_sim_launches)("cufence_redzones") - launches;
    EXPECT(launches > 0 && launches <= 8000 / 10);
    EXPECT(SIMULATOR(cufence_sim_calls)("cuMemMap") == mappings);
}

/* One line has been right for long, and the job never waits. */
static void late_in_a_loop(void)
{
    enum {
        STEPS = 6000,
        SIZE = 1000
    };
    int bad_step = scenario_has("last") ? STEPS - 1 : 700;
    int64_t stray = scenario_has("correct") ? 0 : scenario_has("before") ? -1 : SIZE;
    CUstream stream = scenario_stream();
    for (int step = 0; step < STEPS; step++) {
        CUdeviceptr tensor;
        CHECK(cuMemAllocAsync(&tensor, SIZE, stream));
        LAUNCH(stream, "fill_bytes", tensor, step == bad_step ? stray : 0, 1, 7);
        CHECK(cuMemFreeAsync(tensor, stream));
    }
    if (!stray)
        EXPECT(SIMULATOR(cufence_sim_launches)("cufence_redzones") < 128);
}

static void many_small(void)
{
    enum {
        COUNT = 100000,
        NATIVE_SIZE = 512
    };
    static CUdeviceptr tensors[COUNT];
    size_t bytes, total;
    CHECK(cuMemGetInfo(&bytes, &total));
    for (int i = 0; i < COUNT; i++)
        CHECK(cuMemAllocAsync(&tensors[i], 100, NULL));
    LAUNCH(NULL, "fill_bytes", tensors[77777], 0, scenario_has("correct") ? 100 : 104, 7);
    CHECK(cuCtxSynchronize());
    EXPECT(SIMULATOR(cufence_sim_peak_mapped_bytes)() <= (uint64_t)COUNT * NATIVE_SIZE + total / 20);
    for (int i = 0; i < COUNT; i++)
        CHECK(cuMemFreeAsync(tensors[i], NULL));
}

/* No size comes twice, so nothing that is cached is of use. */
static void growing_sizes(void)
{
    size_t size = 0;
    for (size_t step = 1; step <= 200; step++) {
        CUdeviceptr tensor;
        size = step * 5 * MIB;
        CHECK(cuMemAllocAsync(&tensor, size, NULL));
        LAUNCH(NULL, "fill_bytes", tensor, 0, 1, 7);
        CHECK(cuMemFreeAsync(tensor, NULL));
        CHECK(cuCtxSynchronize());
    }
    EXPECT(SIMULATOR(cufence_sim_peak_mapped_bytes)() <= 4 * size);
}

static void in_a_larger_slot(void)
{
    CUdeviceptr large, smaller;
    CHECK(cuMemAllocAsync(&large, 100 * MIB, NULL));
    LAUNCH(NULL, "fill_bytes", large, 40 * MIB - 4096, 4096, 7); /* where the next owner's redzone goes */
    CHECK(cuMemFreeAsync(large, NULL));
    CHECK(cuMemAllocAsync(&smaller, 60 * MIB, NULL));
    EXPECT(smaller == large + 40 * MIB && mapped() == 100 * MIB);
    uint64_t offset = scenario_has("before") ? UINT64_MAX : scenario_has("after") ? 60 * MIB : 0;
    LAUNCH(NULL, "fill_bytes", smaller, offset, 1, 7);
    CHECK(cuMemFreeAsync(smaller, NULL));
}

/* On a device of 1 GiB, each request needs the memory of those before it, whose work may be pending. */
static void fill_the_device(void)
{
    CUstream first = scenario_stream(), second = scenario_stream();
    CUdeviceptr large, small[300];
    CUmemGenericAllocationHandle pages;
    CHECK(cuMemAllocAsync(&large, 900 * MIB, first));
    LAUNCH(first, "sleep_for", 20);
    LAUNCH(first, "fill_bytes", large, 0, 1, 7);
    CHECK(cuMemFreeAsync(large, first));
    for (int i = 0; i < 300; i++)
        CHECK(cuMemAllocAsync(&small[i], 3 * MIB, second));
    EXPECT_RESULT(cuMemAllocAsync(&large, 900 * MIB, second), CUDA_ERROR_OUT_OF_MEMORY);
    for (int i = 0; i < 300; i++)
        CHECK(cuMemFreeAsync(small[i], second));
    for (size_t size = 900 * MIB; size < 1000 * MIB; size += 33 * MIB) {
        CHECK(cuMemAlloc(&large, size));
        CHECK(cuMemFree(large));
    }
    EXPECT_RESULT(cuMemAlloc(&large, 2 * GIB), CUDA_ERROR_OUT_OF_MEMORY);
    EXPECT_RESULT(cuMemAlloc(&large, SIZE_MAX), CUDA_ERROR_OUT_OF_MEMORY);
    CHECK(cuMemAllocAsync(&large, 900 * MIB, first));
    CHECK(cuMemFreeAsync(large, first));
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    CHECK(cuMemCreate(&pages, 900 * MIB, &properties, 0));
}

static uint64_t of_pool(CUmemoryPool pool, CUmemPool_attribute attribute)
{
    cuuint64_t value;
    CHECK(cuMemPoolGetAttribute(pool, attribute, &value));
    return value;
}

static void accounts(void)
{
    CUmemoryPool pool;
    CUdeviceptr large, small;
    size_t at_first = available();
    CHECK(cuDeviceGetDefaultMemPool(&pool, 0));
    CHECK(cuMemAllocAsync(&large, 100 * MIB, NULL));
    CHECK(cuMemAllocAsync(&small, 1000, NULL));
    EXPECT(at_first - available() >= 100 * MIB + 1000);
    EXPECT(of_pool(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT) == 100 * MIB + 1000);
    EXPECT(of_pool(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT) == mapped());

    CHECK(cuMemFreeAsync(large, NULL));
    EXPECT(at_first - available() <= 4 * MIB);
    EXPECT(of_pool(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT) == 1000);
    EXPECT(of_pool(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH) == 100 * MIB + 1000);
    CHECK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &(cuuint64_t){0}));
    EXPECT(of_pool(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH) == 1000);

    CHECK(cuMemFreeAsync(small, NULL));
    CHECK(cuCtxSynchronize());
    CHECK(cuMemPoolTrimTo(pool, 0));
    EXPECT(mapped() == 0 && of_pool(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT) == 0);
    EXPECT(of_pool(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH) > 100 * MIB);
    EXPECT(available() == at_first);
}

static uint64_t of_pointer(CUdeviceptr address, CUpointer_attribute attribute)
{
    uint64_t value = 0, among_several = 0;
    CHECK(cuPointerGetAttribute(&value, attribute, address));
    CHECK(cuPointerGetAttributes(1, &attribute, (void *[]){&among_several}, address));
    EXPECT(value == among_several);
    return value;
}

static CUresult ask_device_pointer(CUdeviceptr address)
{
    return cuPointerGetAttribute(&(CUdeviceptr){0}, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, address);
}

static void pointer_queries(void)
{
    CUcontext context;
    CUmemoryPool pool;
    CUdeviceptr plain, pooled, start;
    size_t size;
    CHECK(cuCtxGetCurrent(&context));
    CHECK(cuDeviceGetDefaultMemPool(&pool, 0));
    CHECK(cuMemAlloc(&plain, 1000));
    CHECK(cuMemAllocAsync(&pooled, 1000, NULL));
    EXPECT(plain % 512 == 0 && pooled % 512 == 0);
    CHECK(cuMemGetAddressRange(&start, &size, plain + 999));
    EXPECT(start == plain && size == 1000);
    EXPECT(of_pointer(plain + 5, CU_POINTER_ATTRIBUTE_CONTEXT) == (uintptr_t)context);
    EXPECT(of_pointer(plain + 5, CU_POINTER_ATTRIBUTE_MEMORY_TYPE) == CU_MEMORYTYPE_DEVICE);
    EXPECT(of_pointer(plain + 5, CU_POINTER_ATTRIBUTE_DEVICE_POINTER) == plain + 5);
    EXPECT(of_pointer(plain + 5, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE) == 0);
    EXPECT(of_pointer(pooled + 5, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE) == (uintptr_t)pool);
    EXPECT(of_pointer(pooled + 5, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR) == pooled);
    EXPECT(of_pointer(pooled + 5, CU_POINTER_ATTRIBUTE_RANGE_SIZE) == 1000);
    CHECK(cuPointerSetAttribute(&(int){1}, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, plain));

    uint64_t id = of_pointer(pooled, CU_POINTER_ATTRIBUTE_BUFFER_ID);
    EXPECT(id != of_pointer(plain, CU_POINTER_ATTRIBUTE_BUFFER_ID));
    CHECK(cuMemFreeAsync(pooled, NULL));
    CHECK(cuCtxSynchronize());
    CHECK(cuMemAllocAsync(&pooled, 1000, NULL));
    EXPECT(id != of_pointer(pooled, CU_POINTER_ATTRIBUTE_BUFFER_ID));
    EXPECT(ask_device_pointer(plain + 1000) == CUDA_ERROR_INVALID_VALUE);
    CHECK(cuCtxSetCurrent(NULL));
    EXPECT(ask_device_pointer(plain) == CUDA_ERROR_INVALID_CONTEXT);
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuMemFree(plain));
    EXPECT(cuMemGetAddressRange(&start, &size, plain) != CUDA_SUCCESS);
    EXPECT(ask_device_pointer(plain) == CUDA_ERROR_INVALID_VALUE);
}

static void fresh_memory_is_nan(void)
{
    for (int round = 0; round < 40; round++) {
        CUdeviceptr fresh;
        CHECK(round % 2 ? cuMemAlloc(&fresh, 4000) : cuMemAllocAsync(&fresh, 4000, NULL));
        support_expect_words(fresh, 1000, 0x7fff7fff);
        CHECK(cuMemsetD32(fresh, 0, 1000));
        CHECK(round % 2 ? cuMemFree(fresh) : cuMemFreeAsync(fresh, NULL));
    }
}

/* The first line uses up its share of the budget, and the second still gets a guard. */
static void every_site_gets_guards(void)
{
    CUdeviceptr common, rare, total;
    CHECK(cuMemAlloc(&total, 8));
    for (int i = 0; i < 1000; i++)
        CHECK(cuMemAllocAsync(&common, 512, NULL));
    CHECK(cuMemAllocAsync(&rare, 512, NULL));
    LAUNCH(NULL, "sum_bytes", rare, 0, 513, total);
}

/* With 80 GiB of addresses left, most stay the job's, and a thousand buffers still get guards. */
static void limited_addresses(void)
{
    CUdeviceptr buffer, large;
    struct rlimit before;
    EXPECT(getrlimit(RLIMIT_AS, &before) == 0);
    uint64_t limit = scenario_host_memory(SCENARIO_ADDRESSES) + 80 * GIB;
    EXPECT(setrlimit(RLIMIT_AS, &(struct rlimit){limit, before.rlim_max}) == 0);
    for (int i = 0; i < 1000; i++)
        CHECK(cuMemAllocAsync(&buffer, 2 * MIB, NULL));
    void *own = mmap(NULL, 56 * GIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    EXPECT(own != MAP_FAILED && munmap(own, 56 * GIB) == 0);
    CHECK(cuMemAllocAsync(&large, 12 * GIB, NULL));
    EXPECT(setrlimit(RLIMIT_AS, &before) == 0); /* a sanitized reporter cannot start under it */
    LAUNCH(NULL, "fill_bytes", buffer, 2 * MIB, 1, 7);
}

SCENARIOS(SCENARIO(limited_addresses), SCENARIO(steady_loop), SCENARIO(late_in_a_loop), SCENARIO(many_small),
          SCENARIO(growing_sizes), SCENARIO(in_a_larger_slot), SCENARIO(fill_the_device), SCENARIO(accounts),
          SCENARIO(pointer_queries), SCENARIO(fresh_memory_is_nan), SCENARIO(every_site_gets_guards))
