/* Private pools. To the rest of the heap each of their slots is one live buffer, the extent, which covers all
 * that the pool has ever put there. So nothing in it is quarantined, trimmed or painted over. */
#include "interpose/heap/private.h"

#include <utlist.h>

#include "interpose/base/check.h"
#include "interpose/base/metadata.h"
#include "interpose/base/numbers.h"
#include "interpose/heap/budget.h"
#include "interpose/heap/space.h"
#include "interpose/redzones/scanner.h"
#include "interpose/timeline/order.h"
#include "interpose/timeline/waits.h"

/* A buffer that is looking for a vacant slot. */
struct search {
    struct heap *heap;
    const struct heap_request *request;
    struct private_key key;
    struct geometry geometry;
    struct stream *worker; /* as in allocate.c */
};

static struct private_pool *find_pool(struct heap *heap, const struct private_key *key) REQUIRES(main_lock)
{
    struct private_pool *pool;
    TABLE_FIND(heap->private_pools, key, pool);
    return pool;
}

static void set_vacant(struct private_slot *member, bool vacant) REQUIRES(main_lock)
{
    if (vacant)
        DL_APPEND(member->pool->vacant, member);
    else
        DL_DELETE(member->pool->vacant, member);
    member->slot->device_heap->vacant_private += vacant ? member->slot->capacity : -member->slot->capacity;
}

/* Makes the new buffer's slot a member of the pool. */
static bool join(const struct search *search, struct slot *slot) REQUIRES(main_lock)
{
    struct private_pool *pool = find_pool(search->heap, &search->key);
    struct private_slot *member = metadata_alloc(sizeof *member);
    if (member && !pool && (pool = metadata_alloc(sizeof *pool))) {
        pool->key = search->key;
        TABLE_ADD(search->heap->private_pools, pool);
    }
    if (!member || !pool || !TABLE_HOLDS(pool)) {
        metadata_free(member, sizeof *member);
        return false;
    }
    *member = (struct private_slot){
        .slot = slot, .pool = pool, .newest = slot->buffer, .capture = search->request->capture};
    sites_retain(member->newest.record.site);
    slot->buffer.id_in_table = 0; /* the journal shows buffers, not extents */
    slot->member = member;
    pool->slots++;
    return true;
}

void private_leave(struct slot *slot)
{
    struct private_slot *member = slot->member;
    if (!member)
        return;
    if (member->newest.record.died)
        set_vacant(member, false);
    else
        records_close(&member->newest, 0, 0);
    sites_release(member->newest.record.site);
    if (slot->buffer.record.size != slot->geometry.size) /* the zones are no longer those of its geometry */
        slot->paint.present = false;
    slot->paint.buffer = slot->buffer.record.id;
    slot->member = NULL;
    if (--member->pool->slots == 0) {
        HASH_DEL(slot->device_heap->heap->private_pools, member->pool);
        metadata_free(member->pool, sizeof *member->pool);
    }
    metadata_free(member, sizeof *member);
}

/* The extent as it would be with this buffer in the slot too. */
static struct zone widened(const struct slot *slot, uint64_t address, const struct geometry *geometry)
    REQUIRES(main_lock)
{
    const struct journal_buffer *extent = &slot->buffer.record;
    uint64_t padding = less(geometry->padding, slot->geometry.padding),
             start = at_most(extent->address, address - padding), end = address + geometry->size + padding;
    return (struct zone){start, at_least(end, extent->address + extent->size) - start};
}

/* A scan repaints what it finds changed, so none may be pending where the buffer is about to lie. */
static bool can_hold(const struct slot *slot, uint64_t address, const struct search *search)
    REQUIRES(main_lock)
{
    return widened(slot, address, &search->geometry).length == slot->buffer.record.size ||
           (!slot->paint.busy && order_before(slot->paint.last, search->request->stream));
}

/* Where the buffer would start in this slot; 0 if it does not belong there. A buffer that needs one page does
 * not get more, as it would keep a large slot from the large buffers that follow. */
static uint64_t place_in(const struct slot *slot, const struct search *search) REQUIRES(main_lock)
{
    struct geometry geometry = geometry_with_guard(search->geometry, slot->geometry.guarded);
    uint64_t needed = geometry_capacity(&geometry);
    if (needed > slot->capacity || (needed <= DEVICE_PAGE && slot->capacity > DEVICE_PAGE))
        return 0;
    uint64_t address = slot->start + geometry_offset(&geometry, slot->capacity, search->heap->config.guard);
    return address % geometry.alignment == 0 && can_hold(slot, address, search) ? address : 0;
}

static bool is_exact(const struct slot *slot, const struct search *search) REQUIRES(main_lock)
{
    return slot->buffer.record.size == search->geometry.size;
}

static bool is_better(const struct slot *slot, const struct slot *other, const struct search *search)
    REQUIRES(main_lock)
{
    if (slot->geometry.guarded != other->geometry.guarded)
        return slot->geometry.guarded;
    if (slot->capacity != other->capacity)
        return slot->capacity < other->capacity;
    return is_exact(slot, search) && !is_exact(other, search);
}

/* Among equals it takes the longest vacant, so that few nodes of one graph are given the same slot. */
static struct slot *best_vacant(const struct search *search) REQUIRES(main_lock)
{
    const struct private_pool *pool = find_pool(search->heap, &search->key);
    struct slot *best = NULL;
    for (const struct private_slot *each = pool ? pool->vacant : NULL; each; each = each->next)
        if ((!best || is_better(each->slot, best, search)) && place_in(each->slot, search))
            best = each->slot;
    return best;
}

/* A slot of its own gives a buffer redzones at its very edges. In a graph it also means that a fault there
 * points to that buffer's nodes alone. */
static bool deserves_own_slot(const struct search *search, const struct slot *vacant) REQUIRES(main_lock)
{
    const struct device_heap *device_heap = vacant->device_heap;
    return (search->request->capture || !is_exact(vacant, search)) &&
           device_heap->vacant_private <= device_heap->budget_unshared &&
           device_heap->bytes.live_rounding + DEVICE_PAGE <= budget_common(device_heap);
}

static void submit(struct batch *batch) MAY_DROP(main_lock)
{
    if (batch->stream->internal)
        batch_submit_and_wait(batch);
    else
        batch_submit(batch);
}

/* So that damage is put down to the buffer that has left. Returns whether the lock was dropped. */
static bool scan_before_reuse(struct slot *slot, struct stream *worker) MAY_DROP(main_lock)
{
    struct batch batch;
    batch_begin(&batch, worker, 0);
    if (!batch_can_scan(&batch, &slot->paint))
        return false;
    slot->paint.exposed = false;
    batch_add(&batch, &slot->paint, REDZONE_SCAN);
    submit(&batch);
    return true;
}

static void move_redzones(struct slot *slot, const struct search *search) MAY_DROP(main_lock)
{
    const struct journal_buffer *extent = &slot->buffer.record;
    struct geometry whole = {.size = extent->size, .padding = slot->geometry.padding};
    struct batch batch;
    batch_begin(&batch, search->worker, 0);
    slot->paint.present = false;
    geometry_outline(&whole, extent->address, slot->start, slot->start + slot->capacity, &slot->paint);
    if (scanner_can_paint(search->worker->context))
        batch_add(&batch, &slot->paint, REDZONE_PAINT);
    submit(&batch);
}

static void occupy(struct slot *slot, uint64_t address, const struct search *search) MAY_DROP(main_lock)
{
    const struct heap_request *request = search->request;
    struct private_slot *member = slot->member;
    struct journal_buffer *extent = &slot->buffer.record, *record = &member->newest.record;
    ASSERT(record->died);
    set_vacant(member, false);
    sites_release(record->site);
    *record = *extent;
    record->address = address;
    record->size = request->size;
    record->stream = (uint16_t)(request->stream ? request->stream->id : 0);
    record->protection = search->geometry.padding ? PROTECTION_NONE : extent->protection;
    sites_retain(record->site = request->site->id);
    records_open(&member->newest);
    member->capture = request->capture;
    slot->paint.buffer = record->id;

    struct zone wider = widened(slot, address, &search->geometry);
    if (wider.length == extent->size)
        return;
    extent->address = wider.address;
    extent->size = wider.length;
    move_redzones(slot, search);
}

static bool reuse(const struct search *search, bool at_any_rate, CUdeviceptr *address) EXCLUDES(main_lock)
{
    lock_take(&main_lock);
    struct slot *slot = best_vacant(search);
    if (slot && !at_any_rate && deserves_own_slot(search, slot))
        slot = NULL;
    bool same_site = slot && slot->member->newest.record.site == search->request->site->id;
    if (slot && slot->paint.exposed && !(same_site && is_exact(slot, search)) &&
        scan_before_reuse(slot, search->worker))
        slot = best_vacant(search);
    if (slot)
        occupy(slot, *address = place_in(slot, search), search);
    lock_drop(&main_lock);
    return slot != NULL;
}

static struct search search_for(struct heap *heap, const struct heap_request *request)
{
    return (struct search){.heap = heap,
                           .request = request,
                           .geometry = geometry_for(request),
                           .worker = request->stream ? request->stream : streams_internal(request->context)};
}

CUresult heap_allocate_private(struct heap *heap, const struct heap_request *request, struct private_key key,
                               CUdeviceptr *address)
{
    struct search search = search_for(heap, request);
    search.key = key;
    if (!search.worker)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (reuse(&search, false, address))
        return CUDA_SUCCESS;
    struct heap_request for_pool = *request;
    for_pool.is_private = true;
    CUresult result = heap_allocate(heap, &for_pool, address);
    if (result != CUDA_SUCCESS)
        return reuse(&search, true, address) ? CUDA_SUCCESS : result;
    lock_take(&main_lock);
    struct slot *slot = space_slot_at(&heap->space, *address);
    bool joined = slot && join(&search, slot);
    lock_drop(&main_lock);
    if (!joined)
        heap_free(heap, *address, request->stream, 0);
    return joined ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}

bool heap_revive_private(struct heap *heap, const struct heap_request *request, uint64_t address)
{
    struct search search = search_for(heap, request);
    search.geometry.padding = 0; /* the extent has whatever the buffer had before */
    lock_take(&main_lock);
    struct slot *slot = search.worker ? space_slot_at(&heap->space, address) : NULL;
    bool possible = slot && slot->member && slot->member->newest.record.died &&
                    widened(slot, address, &search.geometry).length == slot->buffer.record.size;
    if (possible)
        occupy(slot, address, &search);
    lock_drop(&main_lock);
    return possible;
}

void heap_free_private(struct heap *heap, uint64_t address, uint32_t site)
{
    lock_take(&main_lock);
    const struct slot *slot = space_slot_at(&heap->space, address);
    struct private_slot *member = slot ? slot->member : NULL;
    if (member && !member->newest.record.died && member->newest.record.address == address) {
        records_close(&member->newest, site, member->newest.record.stream);
        set_vacant(member, true);
    }
    lock_drop(&main_lock);
}

static struct slot *first_vacant(struct heap *heap, const struct private_key *key) REQUIRES(main_lock)
{
    const struct private_pool *pool = find_pool(heap, key);
    return pool && pool->vacant ? pool->vacant->slot : NULL;
}

void heap_release_private(struct heap *heap, struct private_key key, struct context *context, uint32_t site)
{
    struct stream *internal = streams_internal(context);
    lock_take(&main_lock);
    for (struct slot *slot; (slot = first_vacant(heap, &key));) {
        /* Zones that have moved are lost when the slot leaves, so this is their last scan. */
        if (internal && slot->buffer.record.size != slot->geometry.size &&
            scan_before_reuse(slot, internal) && !(slot = first_vacant(heap, &key)))
            break;
        uint64_t address = slot->buffer.record.address;
        private_leave(slot);
        lock_drop(&main_lock);
        heap_free(heap, address, NULL, site);
        lock_take(&main_lock);
    }
    lock_drop(&main_lock);
}
