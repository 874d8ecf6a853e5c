#include "interpose/frontends/pytorch/allocate.h"

#include <stdlib.h>

#include "interpose/base/exceptions.h"
#include "interpose/frontends/pytorch/backlog.h"
#include "interpose/frontends/pytorch/methods.h"
#include "interpose/frontends/pytorch/profiler.h"
#include "interpose/frontends/pytorch/pytorch.h"
#include "interpose/frontends/pytorch/routes.h"
#include "interpose/frontends/pytorch/segments.h"
#include "interpose/frontends/tensors/frees.h"
#include "interpose/frontends/tensors/scope.h"
#include "interpose/journal/journal.h"
#include "interpose/lifecycle/lifecycle.h"
#include "interpose/timeline/captures.h"

/* One may begin inside another: the allocator calls the job's observers, and a pool's own allocator. */
static _Thread_local struct allocation {
    void *self;
    struct data_ptr *pointer; /* NULL for a raw allocation */
    struct tensor_request request;
    struct tensor *tensor; /* from when it has its memory until it has its block */
    bool refused;          /* the allocator has been told once that the device is full */
    bool heap_is_full;
    bool is_late;   /* it comes from the backlog, and so has had its memory */
    uint64_t *held; /* blocks for which there was no memory */
    size_t held_count;
    struct profiler_event event, *outer_event;
    struct allocation *outer;
    uint64_t address;
} * current;

static bool make_tensor(struct allocation *allocation) EXCLUDES(main_lock)
{
    struct scope scope;
    scope_enter(&scope);
    allocation->request.id = routes_chosen();
    if (!allocation->tensor && scope_is_at_work())
        allocation->tensor = tensors_make(&allocation->request);
    if (!allocation->tensor && scope_is_at_work() && frees_wait(allocation->request.device))
        allocation->tensor = tensors_make(&allocation->request);
    scope_leave(&scope);
    allocation->heap_is_full = !allocation->tensor;
    return allocation->tensor != NULL;
}

const struct device *allocate_device(void)
{
    return current ? current->request.device : NULL;
}

/* A late allocation is for the default pool. By now its stream may be capturing, or destroyed. */
struct private_key allocate_owner(void)
{
    struct scope scope;
    struct stream *stream;
    if (current->is_late)
        return tensors_private_pool(&current->request, STREAM_RUNS);
    scope_enter(&scope);
    current->request.id = routes_chosen();
    struct private_key owner = tensors_private_pool(
        &current->request, scope_stream(current->request.device, current->request.stream, &stream));
    scope_leave(&scope);
    return owner;
}

/* Where the device would natively be full, the allocator is told so once, and empties its cache as it then
 * would. In a capture or a private pool it would throw instead. */
static bool should_empty_cache(uint64_t size) EXCLUDES(main_lock)
{
    struct scope scope;
    if (current->refused || captures_are_open() || allocate_owner().pool)
        return false;
    scope_enter(&scope);
    current->refused = !segments_would_fit(scope_context(current->request.device), size);
    scope_leave(&scope);
    return current->refused;
}

/* The runtime makes its context current at the first call that needs one, which natively this would be. */
static void bind_context(void)
{
    CUcontext context = NULL;
    if (driver.cuCtxGetCurrent(&context) == CUDA_SUCCESS && !context)
        native.cuda_free(0);
}

/* The tensor gets its memory now, so that a lack of it takes the allocator's own way: its retries, its
 * observers and its error. */
bool allocate_may_grow(uint64_t size)
{
    backlog_note_growth();
    bind_context();
    return !should_empty_cache(size) && (current->is_late || make_tensor(current));
}

/* The driver needs less than the heap does, and so may still have room for a real segment. */
int allocate_segment(uint64_t *made, size_t size)
{
    if (!current)
        return native.cuda_malloc(made, size);
    current->heap_is_full = false;
    if (!allocate_may_grow(size) && !current->heap_is_full)
        return RUNTIME_OUT_OF_MEMORY;
    *made = current->heap_is_full ? 0 : segments_add(current->request.device, size, allocate_owner());
    if (!*made)
        return native.cuda_malloc(made, size);
    segments_count_reserved(current->request.device, (int64_t)size);
    return CUDA_SUCCESS;
}

static uint64_t ask_for_block(struct allocation *allocation)
{
    const struct tensor_request *request = &allocation->request;
    routes_reset(request->device->index, request->stream);
    return allocation->pointer
               ? native.allocate(allocation->pointer, allocation->self, request->size)->data
               : native.raw_alloc_with_stream(allocation->self, request->size, request->stream);
}

static void count_unchecked(void) EXCLUDES(main_lock)
{
    lock_take(&main_lock);
    journal->unchecked++;
    journal_note("Some PyTorch tensors lay in memory that cufence does not serve, such as that of a MemPool "
                 "with its own allocator, and are unchecked.");
    lock_drop(&main_lock);
}

static void hold(struct allocation *allocation, uint64_t block)
{
    uint64_t *held = realloc(allocation->held, (allocation->held_count + 1) * sizeof *held);
    if (held) {
        held[allocation->held_count++] = block;
        allocation->held = held;
    }
}

/* If the allocator has a cached block and the heap has no memory, we hold the block and ask again, until the
 * allocator needs a new segment and can be told. After a fault nothing can touch memory any more, so the
 * block itself will do. */
OFF_PATH static void obtain_for(struct allocation *allocation, uint64_t block)
{
    while (segments_is_unbacked(block) && !allocation->tensor &&
           (allocation->heap_is_full || !make_tensor(allocation)) && scope_is_at_work()) {
        hold(allocation, block);
        block = ask_for_block(allocation);
    }
    allocation->address = block;
    if (!segments_is_unbacked(block)) {
        count_unchecked();
    } else if (allocation->tensor) {
        allocation->address = allocation->tensor->key;
        tensors_add_unlocked(allocation->tensor, block);
        allocation->tensor = NULL;
    }
}

HOT_PATH static void obtain(void *data)
{
    struct allocation *allocation = data;
    struct tensor_home home;
    uint64_t block = ask_for_block(allocation);
    allocation->request.id = routes_chosen();
    if (LIKELY(segments_is_unbacked(block) && !allocation->tensor && !allocation->heap_is_full &&
               scope_is_at_work() && tensors_find_home(&allocation->request, &home))) {
        lock_take(&main_lock);
        allocation->address = tensors_add_at_once(&allocation->request, home, block);
        lock_drop(&main_lock);
    }
    if (UNLIKELY(!allocation->address))
        obtain_for(allocation, block);
}

RARE static void give_back(struct allocation *allocation)
{
    for (size_t i = 0; i < allocation->held_count; i++)
        profiler_delete_block(allocation->held[i], 0);
    free(allocation->held);
    if (allocation->tensor)
        frees_add(allocation->tensor, allocation->request.site->id);
}

static void clean_up(void *data)
{
    struct allocation *allocation = data;
    current = allocation->outer;
    profiler_divert(allocation->outer_event);
    if (allocation->held_count || allocation->tensor)
        give_back(allocation);
}

RARE static bool start(void)
{
    struct scope scope;
    scope_enter(&scope);
    bool started = lifecycle_start();
    scope_leave(&scope);
    return started;
}

/* Fills in the request. False if the native allocator is to serve it alone, with real memory: when the job
 * has turned its cache off, or we do not work in this process. */
static bool describe(void *self, size_t size, const CUstream *stream, struct tensor_request *request)
{
    if (UNLIKELY(!size || native.raw_deleter(self) != (void *)native.deleter || lifecycle_in_forked_child()))
        return false;
    struct torch_stream usual =
        native.current_stream(lifecycle_started() && devices_count() == 1 ? 0 : CURRENT_DEVICE);
    request->stream = stream ? *stream : native.stream_handle(&usual);
    request->size = size;
    request->alignment = PYTORCH_ALIGNMENT;
    if (UNLIKELY(!(lifecycle_started() || start()) || !(request->device = devices_at(usual.device_index))))
        return false;
    request->site = sites_here();
    frees_poll();
    return true;
}

static void enter_allocator(struct allocation *allocation, void (*work)(void *allocation))
{
    allocation->outer = current;
    allocation->outer_event = profiler_divert(&allocation->event);
    current = allocation;
    exceptions_try_finally(work, clean_up, allocation);
}

/* `pointer` is NULL for a raw allocation. `tensor` is set if that has its memory already. */
HOT_PATH static uint64_t serve(void *self, const struct tensor_request *request, struct data_ptr *pointer,
                               struct tensor *tensor)
{
    struct allocation allocation = {.self = self, .pointer = pointer, .request = *request, .tensor = tensor};
    backlog_settle();
    enter_allocator(&allocation, obtain);
    profiler_pass_on(&allocation.event, allocation.address);
    backlog_note_allocation(self, request->device);
    if (pointer)
        pointer->data = pointer->context = allocation.address;
    return allocation.address;
}

HOT_PATH struct data_ptr *allocate_data(struct data_ptr *result, void *self, size_t size)
{
    struct tensor_request request = {0};
    struct tensor *tensor = NULL;
    uint64_t address;
    if (UNLIKELY(!describe(self, size, NULL, &request)))
        native.allocate(result, self, size);
    else if (LIKELY(scope_is_at_work() && (address = backlog_allocate(&request, &tensor))))
        *result =
            (struct data_ptr){address, native.deleter, address, TORCH_CUDA, (int8_t)request.device->index};
    else
        serve(self, &request, result, tensor);
    return methods_adopt(result);
}

static void obtain_late(void *data)
{
    struct allocation *allocation = data;
    allocation->address = ask_for_block(allocation);
}

uint64_t allocate_block(void *self, const struct device *device, CUstream stream, size_t size)
{
    struct allocation allocation = {.self = self, .request = {device, stream, .size = size}, .is_late = true};
    enter_allocator(&allocation, obtain_late);
    return allocation.address;
}

/* If the memory has gone to other use, the native allocator refuses the address in its own words. */
struct data_ptr *allocate_at(struct data_ptr *result, void *self, size_t size, uint64_t address)
{
    struct tensor_request request = {.address = address};
    struct tensor *tensor = NULL;
    struct scope scope;
    if (address && describe(self, size, NULL, &request) && scope_is_at_work()) {
        frees_finish();
        scope_enter(&scope);
        tensor = tensors_make(&request);
        scope_leave(&scope);
    }
    if (tensor)
        serve(self, &request, result, tensor);
    else
        native.allocate_with_address(result, self, size, address);
    return methods_adopt(result);
}

uint64_t allocate_raw(void *self, size_t size)
{
    struct tensor_request request = {0};
    return describe(self, size, NULL, &request) ? serve(self, &request, NULL, NULL)
                                                : native.raw_alloc(self, size);
}

uint64_t allocate_raw_on(void *self, size_t size, CUstream stream)
{
    struct tensor_request request = {0};
    return describe(self, size, &stream, &request) ? serve(self, &request, NULL, NULL)
                                                   : native.raw_alloc_with_stream(self, size, stream);
}
