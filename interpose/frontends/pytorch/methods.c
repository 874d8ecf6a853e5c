#include "interpose/frontends/pytorch/methods.h"

#include "interpose/frontends/pytorch/allocate.h"
#include "interpose/frontends/pytorch/backlog.h"
#include "interpose/frontends/pytorch/segments.h"
#include "interpose/frontends/pytorch/states.h"
#include "interpose/frontends/tensors/frees.h"
#include "interpose/frontends/tensors/scope.h"
#include "interpose/ipc/ipc.h"
#include "interpose/lifecycle/lifecycle.h"
#include "interpose/timeline/waits.h"

/* A forked child may drop the tensors that it has inherited, but it shares the parent's journal. */
HOT_PATH static void deleter(uint64_t address)
{
    if (LIKELY(!lifecycle_in_forked_child()))
        backlog_free(address, LIKELY(scope_is_at_work()) ? sites_here_in_python() : NULL);
}

struct data_ptr *methods_adopt(struct data_ptr *pointer)
{
    if (pointer->deleter == native.deleter)
        pointer->deleter = deleter;
    return pointer;
}

void *methods_raw_deleter(void *self)
{
    void *theirs = native.raw_deleter(self);
    return theirs == (void *)native.deleter ? (void *)deleter : theirs;
}

void methods_raw_delete(void *self, uint64_t address)
{
    if (methods_raw_deleter(self) == (void *)deleter || tensors_block(address) != address)
        deleter(address);
    else
        native.raw_delete(self, address);
}

void methods_record_stream(void *self, const struct data_ptr *pointer, struct torch_stream stream)
{
    struct data_ptr theirs = *pointer;
    struct scope scope;
    if (pointer->deleter == deleter) {
        theirs.data = theirs.context = tensors_block(pointer->data);
        theirs.deleter = native.deleter;
    }
    native.record_stream(self, &theirs, stream);
    if (theirs.data == pointer->data || !scope_is_at_work() || !devices_at(stream.device_index))
        return;
    CUstream handle = native.stream_handle(&stream);
    scope_enter(&scope);
    tensors_record_stream(pointer->data, devices_at(stream.device_index), handle);
    scope_leave(&scope);
}

/* The devices on which the allocator has given back memory, since this thread began to empty its cache. */
static _Thread_local uint64_t shrunk;

/* The allocator gives back a private pool's memory when no graph is left to use it. With max_split_size_mb it
 * may also trade one large segment for another, in the pool that it is allocating from. */
static bool is_released(const struct private_key *pool)
{
    struct private_key in_use = allocate_device() ? allocate_owner() : (struct private_key){0};
    return pool->pool && memcmp(pool, &in_use, sizeof in_use) != 0;
}

/* Natively this waits for the device. */
static void give_back(const struct segment *segment)
{
    struct scope scope;
    shrunk |= devices_bit(segment->device->index);
    scope_enter(&scope);
    if (scope_is_at_work() && is_released(&segment->owner) && frees_release_pool(segment->owner))
        states_forget(segment->owner);
    scope_leave(&scope);
}

int methods_free_segment(uint64_t address)
{
    struct segment segment;
    if (!segments_is_unbacked(address) || !segments_find(address, true, &segment))
        return native.cuda_free(address);
    segments_count_reserved(segment.device, -(int64_t)segment.size);
    give_back(&segment);
    return CUDA_SUCCESS;
}

void methods_shrink_segment(uint64_t address)
{
    struct segment segment;
    if (segments_find(address, false, &segment))
        give_back(&segment);
}

void methods_empty_cache(void *self, struct mempool_id id)
{
    struct scope scope;
    shrunk = 0;
    native.empty_cache(self, id);
    scope_enter(&scope);
    for (int index = 0; scope_is_at_work() && index < devices_count(); index++) {
        const struct device *device = devices_at(index);
        bool waits = shrunk & devices_bit(index);
        if (waits)
            waits_for_context(scope_context(device));
        frees_finish();
        heap_trim(job_heap, heap_tensor_pool(job_heap, device), waits ? TRIM_SOON : TRIM_AT_ONCE);
    }
    scope_leave(&scope);
}

static bool find_base(uint64_t address, struct journal_buffer *base)
{
    struct heap_buffer answer;
    if (tensors_block(address) == address)
        return false;
    lock_take(&main_lock);
    bool found = heap_find(job_heap, address, &answer);
    lock_drop(&main_lock);
    *base = found ? answer.record : *base;
    return found;
}

uint64_t methods_get_base_allocation(void *self, uint64_t address, size_t *size)
{
    struct journal_buffer base = {0};
    if (!find_base(address, &base))
        return native.get_base_allocation(self, address, size);
    if (size)
        *size = base.size;
    return base.address;
}

/* Every version opens a string that is just the driver's handle. If we have none, the allocator refuses the
 * address in its own words. */
struct shareable_handle *methods_share_ipc_handle(struct shareable_handle *result, void *self,
                                                  uint64_t address)
{
    struct journal_buffer base = {0};
    CUipcMemHandle handle;
    struct scope scope;
    scope_enter(&scope);
    bool exported = find_base(address, &base) && ipc_export(address, &handle) == CUDA_SUCCESS;
    scope_leave(&scope);
    if (!exported)
        return native.share_ipc_handle(result, self, address);
    result->offset = (ptrdiff_t)(address - base.address);
    native.make_string(result->string, handle.reserved, sizeof handle, &(char){0});
    return result;
}

void *methods_get_context_for_pointer(void *result, void *self, uint64_t address)
{
    return native.get_context_for_pointer(result, self, tensors_block(address));
}

void *methods_allocation_stream_info(void *result, void *self, uint64_t address)
{
    return native.allocation_stream_info(result, self, tensors_block(address));
}

void methods_annotate_memory(void *self, uint64_t address, const void *text)
{
    native.annotate_memory(self, tensors_block(address), text);
}

void cufence_pytorch_addresses(uint64_t *blocks, size_t count)
{
    tensors_addresses(blocks, count);
}
