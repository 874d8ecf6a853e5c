#include "tests/unit/core.h"

#include "interpose/heap/types.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "interpose/journal/journal.h"
#include "interpose/timeline/order.h"
#include "tests/sim/inspect.h"
#include "tests/support/process.h"

static uint32_t *gate;

struct context *core_start(void)
{
    setenv("CUFENCE_DIR", process_scratch(), true);
    support_start(0, NULL);
    ck_assert(driver_bind(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), dlsym));
    ck_assert(journal_open(0));
    devices_start();
    CHECK(driver.cuMemAllocHost_v2((void **)&gate, sizeof *gate));
    return contexts_current();
}

struct stream *core_stream(unsigned flags)
{
    CUstream handle;
    struct stream *stream;
    CHECK(cuStreamCreate(&handle, flags));
    ck_assert_int_eq(streams_find(handle, false, &stream), STREAM_RUNS);
    return stream;
}

struct fence core_hold(struct stream *stream)
{
    __atomic_store_n(gate, 0, __ATOMIC_RELEASE);
    LAUNCH(stream->key.handle, "spin_until", (uintptr_t)gate);
    lock_take(&main_lock);
    struct fence fence = order_advance(stream);
    stream->launched = fence.tick;
    lock_drop(&main_lock);
    return fence;
}

void core_release(void)
{
    __atomic_store_n(gate, 1, __ATOMIC_RELEASE);
}

uint64_t core_calls(const char *function)
{
    return cufence_sim_calls(function);
}

struct heap *core_heap(struct heap_config config)
{
    struct heap *heap = calloc(1, sizeof *heap);
    heap_init(heap, config);
    return heap;
}
