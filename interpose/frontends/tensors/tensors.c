#include "interpose/frontends/tensors/tensors.h"

#include <stdlib.h>

#include "interpose/base/metadata.h"
#include "interpose/base/settings.h"
#include "interpose/faults/faults.h"
#include "interpose/frontends/tensors/scope.h"
#include "interpose/timeline/order.h"

static struct tensor *tensors GUARDED_BY(main_lock);

static void follow(struct tensor_stream *use, struct stream *stream, uint64_t ended)
{
    use->stream = stream;
    use->handle = stream->key.handle;
    use->context = stream->context;
    use->per_thread = stream->key.thread != NULL;
    use->streams_ended = ended;
    use->end = (struct fence){0};
}

static CUresult give_memory(struct tensor *tensor, const struct heap_request *request, uint64_t wanted)
{
    CUdeviceptr address = wanted;
    CUresult result = CUDA_SUCCESS;
    if (wanted && heap_revive_private(job_heap, request, wanted))
        tensor->private_pool.pool = request->pool;
    else if (wanted && heap_revive(job_heap, request, wanted))
        tensor->private_pool.pool = NULL;
    else
        result = wanted ? CUDA_ERROR_INVALID_VALUE
                 : tensor->private_pool.pool
                     ? heap_allocate_private(job_heap, request, tensor->private_pool, &address)
                     : heap_allocate(job_heap, request, &address);
    tensor->key = address;
    return result;
}

/* Another library may capture a stream without the framework knowing. What is freed there natively stays in
 * that stream's cache, where the graph finds it, so it gets a private pool too. */
struct private_key tensors_private_pool(const struct tensor_request *request, enum stream_state state)
{
    const uint64_t *id = request->id.words;
    bool is_private = id[0] || id[1] || state == STREAM_CAPTURES;
    return (struct private_key){
        is_private ? heap_tensor_pool(job_heap, request->device) : NULL, {id[0], id[1]}, request->stream};
}

bool tensors_is_in(const struct tensor *tensor, const struct device *device, struct mempool_id id)
{
    return tensor->private_pool.pool && tensor->device == device &&
           memcmp(tensor->private_pool.id, &id, sizeof id) == 0;
}

static struct heap_request request_for(const struct tensor_request *wanted, struct context *context,
                                       struct stream *stream)
{
    uint32_t chosen = (uint32_t)settings()->align;
    return (struct heap_request){
        .size = wanted->size,
        .alignment = chosen ? chosen : wanted->alignment,
        .pool = heap_tensor_pool(job_heap, wanted->device),
        .site = wanted->site,
        .context = context,
        .stream = stream,
        .keeps_alignment = chosen,
        .notes_slack = !wanted->site->in_vendor_library,
    };
}

static struct tensor *new_tensor(const struct tensor_request *wanted, struct stream *stream, uint64_t ended)
    REQUIRES(main_lock)
{
    struct tensor *tensor = metadata_alloc(sizeof *tensor);
    if (UNLIKELY(!tensor))
        return NULL;
    tensor->size = wanted->size;
    tensor->device = wanted->device;
    tensor->alignment = wanted->alignment;
    tensor->site = wanted->site;
    if (stream)
        follow(&tensor->home, stream, ended);
    tensor->lost_track = !stream;
    return tensor;
}

void tensors_destroy(struct tensor *tensor)
{
    if (UNLIKELY(tensor->recorded))
        free(tensor->recorded);
    metadata_free(tensor, sizeof *tensor);
}

struct tensor *tensors_make(const struct tensor_request *wanted)
{
    struct stream *stream;
    uint64_t ended = streams_ended();
    enum stream_state state = scope_stream(wanted->device, wanted->stream, &stream);
    bool on_device = stream && stream->context->device == wanted->device;
    struct heap_request request =
        request_for(wanted, on_device ? stream->context : scope_context(wanted->device),
                    on_device && state == STREAM_RUNS ? stream : NULL);
    request.capture = state == STREAM_CAPTURES ? streams_capture_id(stream) : 0;
    lock_take(&main_lock);
    struct tensor *tensor = request.context ? new_tensor(wanted, stream, ended) : NULL;
    lock_drop(&main_lock);
    if (!tensor)
        return NULL;
    tensor->private_pool = tensors_private_pool(wanted, state);
    CUresult result = give_memory(tensor, &request, wanted->address);
    if (result == CUDA_SUCCESS)
        return tensor;
    lock_take(&main_lock);
    tensors_destroy(tensor);
    lock_drop(&main_lock);
    if (driver_error_is_sticky(result))
        faults_report(result, shim_call.name, wanted->site->id);
    return NULL;
}

void tensors_add(struct tensor *tensor, uint64_t block)
{
    tensor->block = block;
    TABLE_ADD(tensors, tensor);
}

void tensors_add_unlocked(struct tensor *tensor, uint64_t block)
{
    lock_take(&main_lock);
    tensors_add(tensor, block);
    lock_drop(&main_lock);
}

bool tensors_find_home(const struct tensor_request *wanted, struct tensor_home *home)
{
    home->stream = streams_running(wanted->stream, &home->streams_ended);
    return home->stream && home->stream->context->device == wanted->device && !wanted->id.words[0] &&
           !wanted->id.words[1];
}

uint64_t tensors_add_at_once(const struct tensor_request *wanted, struct tensor_home home, uint64_t block)
{
    struct heap_request request = request_for(wanted, home.stream->context, home.stream);
    struct tensor *tensor = new_tensor(wanted, home.stream, home.streams_ended);
    uint64_t address = LIKELY(tensor) ? tensor->key = heap_allocate_at_once(job_heap, &request) : 0;
    if (LIKELY(address))
        tensors_add(tensor, block);
    else if (tensor)
        tensors_destroy(tensor);
    return address;
}

struct tensor *tensors_find(uint64_t address)
{
    struct tensor *tensor;
    TABLE_FIND(tensors, &address, tensor);
    return tensor;
}

void tensors_replace_block(uint64_t address, uint64_t old, uint64_t block)
{
    struct tensor *tensor = tensors_find(address);
    if (tensor && tensor->block == old)
        tensor->block = block;
}

struct tensor *tensors_take(uint64_t address)
{
    struct tensor *tensor = tensors_find(address);
    if (LIKELY(tensor))
        HASH_DEL(tensors, tensor);
    return tensor;
}

static void add_recorded(struct tensor *tensor, struct stream *stream, uint64_t ended) REQUIRES(main_lock)
{
    for (size_t i = 0; i < tensor->recorded_count; i++)
        if (tensor->recorded[i].stream == stream) {
            follow(&tensor->recorded[i], stream, ended);
            return;
        }
    struct tensor_stream *recorded =
        stream ? realloc(tensor->recorded, (tensor->recorded_count + 1) * sizeof *recorded) : NULL;
    tensor->lost_track |= !recorded;
    if (recorded) {
        follow(&recorded[tensor->recorded_count++], stream, ended);
        tensor->recorded = recorded;
    }
}

void tensors_record_stream(uint64_t address, const struct device *device, CUstream handle)
{
    struct stream *stream;
    uint64_t ended = streams_ended();
    scope_stream(device, handle, &stream);
    lock_take(&main_lock);
    struct tensor *tensor = tensors_find(address);
    if (tensor && stream != tensor->home.stream)
        add_recorded(tensor, stream, ended);
    lock_drop(&main_lock);
}

void tensors_record_busy_streams(uint64_t address,
                                 bool (*test)(const struct stream *stream, const struct stream *home))
{
    uint64_t ended = streams_ended();
    lock_take(&main_lock);
    struct tensor *tensor = tensors_find(address);
    const struct stream *home = tensor ? tensor->home.stream : NULL;
    for (size_t i = 0; home && i < streams_count(); i++) {
        struct stream *stream = streams_at(i);
        struct fence work = {stream, stream->launched};
        if (!stream->internal && (!test || test(stream, home)) && !order_before(work, home))
            add_recorded(tensor, stream, ended);
    }
    lock_drop(&main_lock);
}

uint64_t tensors_block(uint64_t address)
{
    lock_take(&main_lock);
    const struct tensor *tensor = tensors_find(address);
    uint64_t block = tensor ? tensor->block : address;
    lock_drop(&main_lock);
    return block;
}

struct pair {
    uint64_t block, address;
};

static int by_block(const void *one, const void *other)
{
    const struct pair *a = one, *b = other;
    return (a->block > b->block) - (a->block < b->block);
}

void tensors_addresses(uint64_t *blocks, size_t count)
{
    size_t known = 0;
    lock_take(&main_lock);
    struct pair *pairs = malloc((HASH_COUNT(tensors) + 1) * sizeof *pairs);
    for (const struct tensor *tensor = tensors; pairs && tensor; tensor = tensor->hh.next)
        pairs[known++] = (struct pair){tensor->block, tensor->key};
    lock_drop(&main_lock);
    if (!pairs)
        return;
    qsort(pairs, known, sizeof *pairs, by_block);
    for (size_t i = 0; i < count; i++) {
        const struct pair *pair =
            bsearch(&(struct pair){.block = blocks[i]}, pairs, known, sizeof *pairs, by_block);
        blocks[i] = pair ? pair->address : blocks[i];
    }
    free(pairs);
}

const struct tensor *tensors_all(void)
{
    return tensors;
}
