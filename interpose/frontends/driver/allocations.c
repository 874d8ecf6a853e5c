#include "interpose/base/lock.h"
#include "interpose/base/numbers.h"
#include "interpose/base/settings.h"
#include "interpose/buffers/foreign.h"
#include "interpose/buffers/records.h"
#include "interpose/faults/calls.h"
#include "interpose/faults/faults.h"
#include "interpose/frontends/driver/call.h"
#include "interpose/frontends/driver/recorded.h"
#include "interpose/frontends/paddle/paddle.h"
#include "interpose/frontends/paddle/system.h"
#include "interpose/frontends/pytorch/pytorch.h"
#include "interpose/heap/heap.h"
#include "interpose/launches/arguments.h"
#include "interpose/lifecycle/checkpoint.h"
#include "interpose/lifecycle/lifecycle.h"

enum {
    PITCH_UNIT = 512,
    DRIVER_ALIGNMENT = 512 /* what cuMemAlloc gives in practice, and textures need */
};

/* What a framework asks of cuMemAlloc may be a segment of its pool, which it cuts up as the driver aligned
 * it. A segment's size leaves no slack anyway. */
static uint32_t alignment_for(const struct site *site, const struct stream *stream, size_t size)
{
    return site->allocator && (stream || size % DRIVER_ALIGNMENT) ? site->allocator->alignment
                                                                  : DRIVER_ALIGNMENT;
}

/* Allocates from the heap. False if the driver should serve the call instead. That includes what we have no
 * room for even after trimming: the driver needs less, and may have room in memory that it holds. */
static bool serve(struct pool *pool, struct context *context, struct stream *stream, size_t size,
                  CUdeviceptr *made)
{
    shim_call.bytes = size;
    if (!pool || !size || !made || settings()->mode == MODE_RECORD || faults_happened() ||
        pool->device != context->device || call_is_forbidden_by_capture())
        return false;
    struct site *site = sites_here();
    struct heap_request request = {
        .size = stream ? pytorch_size_to_serve(site, size) : size,
        .alignment = settings()->align ? (uint32_t)settings()->align : alignment_for(site, stream, size),
        .pool = pool,
        .site = site,
        .context = context,
        .stream = stream,
        .keeps_alignment = settings()->align,
        .notes_slack = !site->in_vendor_library, /* a closed library's workspace is not the user's to mend */
    };
    if (heap_allocate(job_heap, &request, made) != CUDA_SUCCESS)
        return false;
    call_went_on();
    return true;
}

static bool serve_paddle(struct context *context, size_t size, CUdeviceptr *made)
{
    uint64_t address = system_is_chosen && made ? system_allocate(context, size) : 0;
    if (address) {
        *made = address;
        call_went_on();
    }
    return address;
}

CUresult hook_cuMemAlloc_v2(CUdeviceptr *made, size_t size)
{
    struct context *context = call_context();
    if (context && (serve_paddle(context, size, made) ||
                    serve(heap_context_pool(job_heap, context), context, NULL, size, made)))
        return CUDA_SUCCESS;
    return recorded_add(VIA->cuMemAlloc_v2(made, size), made,
                        (struct recorded){.size = size, .memory = MEMORY_PLAIN});
}

CUresult hook_cuMemAllocPitch_v2(CUdeviceptr *made, size_t *pitch, size_t width, size_t height,
                                 unsigned element)
{
    struct context *context = call_context();
    size_t our_pitch = round_up(width, PITCH_UNIT);
    if (context && pitch && (element == 4 || element == 8 || element == 16) &&
        serve(heap_context_pool(job_heap, context), context, NULL,
              arguments_extent(our_pitch, height, 1, our_pitch, 0), made)) {
        *pitch = our_pitch;
        return CUDA_SUCCESS;
    }
    CUresult result = VIA->cuMemAllocPitch_v2(made, pitch, width, height, element);
    return recorded_add(result, made,
                        (struct recorded){.size = result == CUDA_SUCCESS && pitch ? *pitch * height : 0,
                                          .memory = MEMORY_PLAIN});
}

/* `handle` is NULL for the device's current pool. What is allocated during a capture belongs to the graph. */
static CUresult allocate_ordered(CUdeviceptr *made, size_t size, const CUmemoryPool *handle,
                                 CUstream stream_handle)
{
    struct stream *stream;
    enum stream_state state = call_stream(stream_handle, &stream);
    CUmemoryPool from = handle ? *handle : NULL;
    if (!handle && stream && driver.cuDeviceGetMemPool(&from, stream->context->device->index) != CUDA_SUCCESS)
        from = NULL;
    struct pool *pool = stream ? call_pool(from) : NULL;
    if (pool && state == STREAM_RUNS && serve(pool, stream->context, stream, size, made))
        return CUDA_SUCCESS;
    CUresult result = handle ? VIA->cuMemAllocFromPoolAsync(made, size, *handle, stream_handle)
                             : VIA->cuMemAllocAsync(made, size, stream_handle);
    return recorded_add(result, made,
                        (struct recorded){size, state == STREAM_CAPTURES ? MEMORY_GRAPH : MEMORY_POOL,
                                          .stream = stream, .pool = pool});
}

CUresult hook_cuMemAllocAsync(CUdeviceptr *made, size_t size, CUstream stream)
{
    return allocate_ordered(made, size, NULL, stream);
}

CUresult hook_cuMemAllocFromPoolAsync(CUdeviceptr *made, size_t size, CUmemoryPool pool, CUstream stream)
{
    return allocate_ordered(made, size, &pool, stream);
}

static bool is_in_heap(CUdeviceptr address, struct heap_buffer *answer)
{
    lock_take(&main_lock);
    bool found = heap_find(job_heap, address, answer);
    lock_drop(&main_lock);
    return found;
}

/* `buffer` is what we know at that address, if anything. */
RARE static CUresult bad_free(CUdeviceptr address, const struct journal_buffer *buffer)
{
    struct journal_evidence evidence = {
        .kind = EVIDENCE_BAD_FREE, .result = CUDA_ERROR_INVALID_VALUE, .address = address};
    bool excused = false;
    lock_take(&main_lock);
    buffer = buffer ? buffer : foreign_find(address);
    if (buffer)
        evidence.buffer = *buffer;
    else /* destructors that run after a device reset free what went with it, and nobody minds */
        excused = records_find_freed_at(address, &evidence.buffer) && !evidence.buffer.free_site;
    lock_drop(&main_lock);
    const struct context *context = call_context();
    evidence.context = context ? context->id : evidence.buffer.context;
    if (!excused)
        calls_record(evidence, shim_call.name, sites_here(), NULL, NULL);
    return CUDA_ERROR_INVALID_VALUE;
}

static CUresult free_foreign(CUdeviceptr address, const CUstream *handle, const struct stream *stream)
{
    bool known = recorded_starts_at(address, false);
    if (known)
        recorded_remove(address, stream);
    CUresult result = handle ? VIA->cuMemFreeAsync(address, *handle) : VIA->cuMemFree_v2(address);
    return result == CUDA_ERROR_INVALID_VALUE && address && !known && lifecycle_started()
               ? bad_free(address, NULL)
               : result;
}

/* A tensor is only a part of what the driver would have allocated, and its framework will free it again. */
static CUresult free_in_heap(CUdeviceptr address, struct stream *stream, const struct heap_buffer *answer)
{
    return answer->pool->kind == POOL_TENSORS ? CUDA_ERROR_NOT_FOUND
                                              : heap_free(job_heap, address, stream, sites_here()->id);
}

CUresult hook_cuMemFree_v2(CUdeviceptr address)
{
    struct heap_buffer answer;
    if (paddle_keeps_freed() || (system_is_chosen && system_free(address)))
        return CUDA_SUCCESS;
    if (call_is_forbidden_by_capture())
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (!is_in_heap(address, &answer))
        return free_foreign(address, NULL, NULL);
    CUresult result = free_in_heap(address, NULL, &answer);
    if (result == CUDA_ERROR_NOT_FOUND)
        return bad_free(address, &answer.record);
    if (result == CUDA_SUCCESS) {
        struct context *context = contexts_by_id(answer.record.context);
        heap_release_freed(job_heap, context, answer.pool->kind);
        checkpoint_report(context);
    }
    return result;
}

/* A capture may free only what a graph has allocated, so the driver refuses the heap's memory. The pool that
 * the heap stands in for would have accepted it; but no point in time is known to be safe, so it stays. */
static CUresult free_in_capture(CUdeviceptr address, CUstream handle, const struct stream *stream,
                                bool in_heap)
{
    if (in_heap && heap_stands_in(job_heap))
        return CUDA_SUCCESS;
    CUresult result = VIA->cuMemFreeAsync(address, handle);
    if (result == CUDA_SUCCESS)
        recorded_remove(address, stream);
    return result;
}

CUresult hook_cuMemFreeAsync(CUdeviceptr address, CUstream handle)
{
    struct heap_buffer answer;
    struct stream *stream;
    enum stream_state state = call_stream(handle, &stream);
    bool in_heap = is_in_heap(address, &answer);
    if (state == STREAM_CAPTURES)
        return free_in_capture(address, handle, stream, in_heap);
    if (state == STREAM_RUNS && address && call_is_forbidden_by_capture())
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (!in_heap)
        return free_foreign(address, &handle, stream);
    if (state == STREAM_RUNS && free_in_heap(address, stream, &answer) == CUDA_SUCCESS)
        return CUDA_SUCCESS;
    if (faults_happened()) /* PyTorch frees in destructors, where an error would abort it */
        return CUDA_SUCCESS;
    if (state == STREAM_RUNS)
        return bad_free(address, &answer.record);
    /* The legacy stream's rule orders only real work, so a stream that we cannot follow is given some. */
    if (!answer.record.died && address == answer.record.address)
        VIA->cuMemsetD8Async(address, 0, 1, handle);
    CUresult result = VIA->cuStreamSynchronize(handle);
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_DEINITIALIZED)
        return driver_error_is_sticky(result) ? CUDA_SUCCESS : result;
    return hook_cuMemFree_v2(address);
}
