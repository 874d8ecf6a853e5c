#include "interpose/frontends/drjit/pool.h"

#include "interpose/base/numbers.h"
#include "interpose/frontends/tensors/frees.h"
#include "interpose/frontends/tensors/scope.h"
#include "interpose/lifecycle/lifecycle.h"

enum {
    /* Any array may be given to OptiX, whose acceleration structures need this much. */
    ALIGNMENT = 128,
    /* any() and all() fill a mask up to whole words, and atomics on halves work on pairs. */
    WORD = 4
};

/* Its address stands for a block that has no memory. */
static char placeholder;
#define PLACEHOLDER ((uintptr_t)&placeholder)

/* The array that this thread is allocating. It has no site unless the heap is to serve it. */
static _Thread_local struct {
    size_t size;
    struct site *site;
} wanted;
/* What goes on the list for the placeholder that this thread is freeing; 0 for nothing. */
static _Thread_local uint64_t replacement;

static struct site *site_for_heap(void) EXCLUDES(main_lock)
{
    struct scope scope;
    scope_enter(&scope);
    struct site *site = lifecycle_start() && scope_is_at_work() ? sites_here() : NULL;
    scope_leave(&scope);
    return site;
}

/* 0 if the heap cannot serve it. */
static uint64_t make_wanted(CUstream handle) EXCLUDES(main_lock)
{
    struct scope scope;
    struct stream *stream = NULL;
    struct tensor *tensor = NULL;
    scope_enter(&scope);
    if (wanted.site && streams_find(handle, false, &stream) != STREAM_UNTRACKED)
        tensor = frees_then_make(&(struct tensor_request){stream->context->device, handle,
                                                          .size = round_up(wanted.size, WORD),
                                                          .alignment = ALIGNMENT, .site = wanted.site});
    uint64_t address = tensor ? tensor->key : 0;
    if (tensor)
        tensors_add_unlocked(tensor, PLACEHOLDER);
    scope_leave(&scope);
    return address;
}

/* Dr.Jit looks arrays up by address, so it must take each from its own list. A placeholder that it takes is
 * freed again, and the new buffer goes on that list in its place. */
void *pool_allocate(uint32_t backend, size_t size, bool shared)
{
    wanted.size = size;
    wanted.site = backend == NATIVE_CUDA && !shared && size ? site_for_heap() : NULL;
    for (;;) {
        void *block = drjit_native.allocate(backend, size, shared);
        if (block != &placeholder)
            return block;
        replacement = make_wanted(drjit_native.stream());
        drjit_native.free(block);
    }
}

/* Dr.Jit has one stream on a device, but for those of green contexts. It orders nothing between them, and its
 * pool lets an array be freed in any. */
static bool may_be_drjits(const struct stream *stream, const struct stream *home)
{
    return stream->context != home->context && stream->context->device == home->context->device;
}

void pool_release(uint64_t list, void *block)
{
    if (block == &placeholder) {
        block = (void *)replacement;
    } else if (pool_array_size((uintptr_t)block)) {
        tensors_record_busy_streams((uintptr_t)block, may_be_drjits);
        frees_at((uintptr_t)block, scope_is_at_work() ? sites_here_in_python() : NULL);
        block = &placeholder;
    }
    if (block)
        drjit_native.release(list, block);
}

CUresult pool_grow(CUdeviceptr *made, size_t size, CUstream stream)
{
    *made = make_wanted(stream);
    return *made ? CUDA_SUCCESS : drjit_native.cuMemAllocAsync(made, size, stream);
}

/* Dr.Jit has waited for the device, and wants its memory to go back to the driver. */
CUresult pool_shrink(CUdeviceptr block, CUstream handle)
{
    struct scope scope;
    struct stream *stream = NULL;
    if (block != PLACEHOLDER)
        return drjit_native.cuMemFreeAsync(block, handle);
    frees_finish();
    scope_enter(&scope);
    if (scope_is_at_work())
        streams_find(handle, false, &stream);
    if (stream)
        heap_trim(job_heap, heap_tensor_pool(job_heap, stream->context->device), TRIM_SOON);
    scope_leave(&scope);
    return CUDA_SUCCESS;
}

uint64_t pool_array_size(uint64_t address)
{
    if (lifecycle_in_forked_child())
        return 0;
    lock_take(&main_lock);
    const struct tensor *tensor = tensors_find(address);
    uint64_t size = tensor && tensor->block == PLACEHOLDER ? tensor->size : 0;
    lock_drop(&main_lock);
    return size;
}
