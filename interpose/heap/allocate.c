/* From a request to a live slot. */
#include "interpose/base/check.h"
#include "interpose/base/numbers.h"
#include "interpose/heap/arena.h"
#include "interpose/heap/budget.h"
#include "interpose/heap/cache.h"
#include "interpose/heap/dirty.h"
#include "interpose/heap/fill.h"
#include "interpose/heap/flips.h"
#include "interpose/heap/mappings.h"
#include "interpose/heap/quarantine.h"
#include "interpose/heap/reuse.h"
#include "interpose/heap/shortage.h"
#include "interpose/heap/slot.h"
#include "interpose/heap/space.h"
#include "interpose/heap/spares.h"
#include "interpose/heap/trim.h"
#include "interpose/journal/journal.h"
#include "interpose/redzones/scanner.h"
#include "interpose/timeline/order.h"
#include "interpose/timeline/progress.h"
#include "interpose/timeline/waits.h"

enum {
    /* cuDNN's workspaces have odd sizes. Off the GPU's cache lines they cost ResNet-50 3% of its step. */
    LEAST_LARGE_WORKSPACE = 4 << 20,
    WORKSPACE_ALIGNMENT = 128
};

struct allocation {
    const struct heap_request *request;
    struct heap *heap;
    struct device_heap *device_heap;
    struct geometry geometry;
    uint8_t *shape_guards; /* as the budget gave it */
    struct stream *worker; /* where our own work goes: the request's stream, or else the internal one */
};

static void choose_geometry(struct allocation *allocation, bool can_guard) REQUIRES(main_lock)
{
    const struct heap_request *request = allocation->request;
    allocation->geometry = geometry_for(request);
    if (request->size >= LEAST_LARGE_WORKSPACE && request->site->made_workspace && !request->keeps_alignment)
        allocation->geometry.alignment = (uint32_t)at_least(request->alignment, WORKSPACE_ALIGNMENT);
    allocation->geometry = geometry_with_guard(
        allocation->geometry, can_guard && budget_allows_guard(allocation->device_heap, allocation->geometry,
                                                               request->site, &allocation->shape_guards));
}

/* Whether a new guarded slot is within the budget, which idle slots count against too. */
static bool is_affordable(const struct allocation *allocation) MAY_DROP(main_lock)
{
    struct device_heap *device_heap = allocation->device_heap;
    uint64_t rounding = geometry_rounding(&allocation->geometry);
    if (device_heap->bytes.rounding + rounding > device_heap->budget) {
        lock_drop(&main_lock);
        trim_rounding(device_heap, rounding);
        lock_take(&main_lock);
    }
    return device_heap->bytes.rounding + rounding <= device_heap->budget;
}

/* Reserves a slot. When memory is short it may instead take the guard out of the geometry, and succeed
 * without a slot; the caller then tries again. */
static CUresult reserve(struct allocation *allocation, struct slot **slot) MAY_DROP(main_lock)
{
    struct geometry *geometry = &allocation->geometry, packed = geometry_with_guard(*geometry, false);
    *slot = reuse_find(allocation->heap, geometry, allocation->request, allocation->worker);
    if (!*slot)
        *slot = reuse_borrow(allocation->heap, geometry, allocation->request, allocation->worker);
    if (*slot) {
        slot_move(*slot, SLOT_RESERVED);
        return CUDA_SUCCESS;
    }
    bool can_pack = geometry->guarded && geometry_is_cell(&packed) &&
                    geometry_capacity(&packed) < geometry_capacity(geometry);
    bool affordable = !can_pack || is_affordable(allocation),
         has_cell = mappings_have_cell(allocation->heap, geometry);
    lock_drop(&main_lock);
    bool plentiful = has_cell || trim_make_room(allocation->device_heap, geometry_capacity(geometry));
    if (can_pack && !plentiful)
        journal_note_unlocked("The GPU was nearly full, so some small buffers had redzones only.");
    CUresult result = CUDA_SUCCESS;
    if (can_pack && !(affordable && plentiful))
        *geometry = packed;
    else
        result = mappings_new_slot(allocation->heap, geometry, allocation->request->context, slot);
    lock_take(&main_lock);
    return result;
}

static bool belongs_in_arena(const struct allocation *allocation) REQUIRES(main_lock)
{
    return shortage_lasts(allocation->device_heap) && arena_suits(allocation->heap, allocation->request);
}

/* The same from the arena, for a buffer whose own geometry is not cached. If the arena cannot serve it for
 * other reasons than a lack of memory, this succeeds without a slot. */
static CUresult reserve_in_arena(struct allocation *allocation, struct slot **slot) MAY_DROP(main_lock)
{
    struct device_heap *device_heap = allocation->device_heap;
    struct stream *stream = allocation->request->stream;
    struct geometry geometry = geometry_in_arena(allocation->geometry);
    CUresult result = CUDA_SUCCESS;
    if (cache_find_equal(allocation->heap, &allocation->geometry, stream, false))
        return result;
    *slot = cache_find_equal(allocation->heap, &geometry, stream, false);
    bool has_room = *slot || arena_has_room(device_heap, &geometry, stream);
    if (!has_room && dirty_flush(allocation->heap, stream, true).stream) {
        *slot = cache_find_equal(allocation->heap, &geometry, stream, false);
        has_room = *slot || arena_has_room(device_heap, &geometry, stream);
    }
    if (*slot) {
        slot_move(*slot, SLOT_RESERVED);
    } else {
        if (!device_heap->arena)
            journal_note("The GPU was nearly full, so many large tensors had redzones only; --budget 1% "
                         "keeps their guards, which is slower.");
        lock_drop(&main_lock);
        if (!has_room)
            trim_make_room(device_heap, geometry_capacity(&geometry));
        result = arena_new_slot(device_heap, &geometry, stream, slot);
        lock_take(&main_lock);
    }
    if (*slot)
        allocation->geometry = geometry;
    return result == CUDA_ERROR_NOT_SUPPORTED ? CUDA_SUCCESS : result;
}

static struct journal_buffer describe(const struct allocation *allocation, const struct slot *slot,
                                      bool can_paint) REQUIRES(main_lock)
{
    const struct heap_request *request = allocation->request;
    const struct geometry *geometry = &slot->geometry;
    return (struct journal_buffer){
        .address = slot->start + geometry_offset(geometry, slot->capacity, flips_guard_of(slot)),
        .size = request->size,
        .access = request->pool->access,
        .site = request->site->id,
        .stream = (uint16_t)(request->stream ? request->stream->id : 0),
        .context = (uint16_t)request->context->owner->id,
        .device = (uint8_t)request->pool->device->index,
        .memory = request->pool->kind == POOL_STREAM_ORDERED ? MEMORY_POOL : MEMORY_PLAIN,
        .protection = geometry->padding   ? PROTECTION_NONE
                      : geometry->guarded ? PROTECTION_GUARD
                      : can_paint         ? PROTECTION_REDZONES
                                          : PROTECTION_NONE,
        .alignment = geometry->alignment,
    };
}

/* The slot has become live, and its record describes the new buffer. Returns the address. */
static uint64_t open_buffer(struct slot *slot) REQUIRES(main_lock)
{
    struct pool *pool = slot->geometry.pool;
    slot->device_heap->newest = slot;
    slot->site->allocated++;
    slot->site->last_size = slot->buffer.record.size;
    slot->graph_references = 0;
    slot->sync_memops = false;
    records_open(&slot->buffer);
    uses_clear(&slot->paint.uses);
    slot->paint.buffer = slot->buffer.record.id;
    if (UNLIKELY(pool->used > pool->most_used))
        pool->most_used = pool->used;
    return slot->buffer.record.address;
}

/* Puts the buffer into a reserved slot, and returns its address. */
static uint64_t make_live(const struct allocation *allocation, struct slot *slot, bool can_paint)
    REQUIRES(main_lock)
{
    const struct heap_request *request = allocation->request;
    const struct journal_buffer *record = &slot->buffer.record;
    if (!geometry_equal(&slot->geometry, &allocation->geometry)) {
        cache_forget_geometry(slot);
        slot->geometry = allocation->geometry;
        slot->rounding = geometry_rounding(&slot->geometry);
        slot->unused = slot->geometry.guarded ? slot->capacity - geometry_capacity(&slot->geometry) : 0;
        slot->paint.present = false;
    }
    bool flipped = request->flipped && slot->geometry.guarded && !slot->geometry.padding &&
                   slot->capacity != request->size;
    slot->paint.present &= slot->flipped == flipped;
    slot->flipped = flipped;
    slot->site = request->site;
    slot->shape_guards = slot->geometry.guarded ? allocation->shape_guards : NULL;
    slot->excused = request->site->never_quarantined;
    slot->renewed = slot->paint.exposed = false;
    ASSERT(slot->state == SLOT_RESERVED);
    slot_move(slot, SLOT_LIVE);

    slot->buffer.record = describe(allocation, slot, can_paint);
    ASSERT(record->address >= slot->start && record->address + record->size <= slot->start + slot->capacity);
    if (!slot->paint.present)
        geometry_outline(&slot->geometry, record->address, slot->start, slot->start + slot->capacity,
                         &slot->paint);
    slot->paint.clean_since = journal_count(SECTION_LAUNCHES) + 1;
    if (slot->geometry.guarded && !flipped && request->size & (request->alignment - 1) &&
        request->alignment > journal->alignment && request->notes_slack)
        journal->alignment = request->alignment;
    return open_buffer(slot);
}

/* The new buffer is just like the last, and takes over its paint, with any damage. */
static uint64_t renew(struct slot *slot, const struct heap_request *request) REQUIRES(main_lock)
{
    struct journal_buffer *record = &slot->buffer.record;
    slot->renewed = slot->paint.exposed = true;
    slot_move(slot, SLOT_LIVE);
    record->died = record->free_site = record->free_stream = 0;
    record->stream = (uint16_t)request->stream->id;
    record->context = (uint16_t)request->context->owner->id;
    record->access = request->pool->access;
    return open_buffer(slot);
}

static CUresult allocate_in_scope(struct allocation *allocation, CUdeviceptr *address) EXCLUDES(main_lock)
{
    const struct heap_request *request = allocation->request;
    bool can_guard = heap_can_guard(allocation->heap, request->pool->device),
         can_paint = scanner_prepare(request->context);
    struct slot *slot = NULL;
    struct batch batch;
    batch_begin(&batch, allocation->worker, 0);
    batch.work_follows = request->stream != NULL;
    lock_take(&main_lock);
    choose_geometry(allocation, can_guard);
    CUresult result = CUDA_SUCCESS;
    if (can_guard && belongs_in_arena(allocation))
        result = reserve_in_arena(allocation, &slot);
    while (!slot && result == CUDA_SUCCESS)
        result = reserve(allocation, &slot);
    if (slot) {
        bool is_new = !slot_had_buffer(slot), was_flipped = slot->flipped;
        *address = make_live(allocation, slot, can_paint);
        if (!slot->paint.present && can_paint &&
            (is_new || was_flipped || budget_pays_for_repaint(allocation->heap, slot, request)))
            batch_add(&batch, &slot->paint, REDZONE_PAINT);
        if (batch.count && is_new && !request->is_private)
            spares_add(slot, &batch);
        if (batch.count) /* freed slots can be scanned by a launch that is made anyway */
            dirty_collect_own(allocation->heap, &batch);
    }
    struct fence painted = batch_submit(&batch);
    lock_drop(&main_lock);
    bool held_up = !request->stream && !waits_for_internal(painted);
    if (slot && allocation->heap->config.fills && !held_up)
        fill_buffer(slot, request, allocation->worker);
    return result;
}

/* PyTorch's allocator waits for the device when memory runs out. A pool of the driver's fails at once, unless
 * memory whose free is pending is enough by itself (driver 580); and that free may be waiting for the host.
 */
static bool may_wait_for_frees(const struct allocation *allocation) EXCLUDES(main_lock)
{
    const struct pool *pool = allocation->request->pool;
    if (pool->kind != POOL_STREAM_ORDERED || heap_stands_in(allocation->heap))
        return pool->kind != POOL_PLAIN;
    lock_take(&main_lock);
    bool enough = pool->freed >= allocation->request->size;
    lock_drop(&main_lock);
    return enough;
}

static CUresult allocate_with_driver(struct allocation *allocation, CUdeviceptr *address)
{
    const struct heap_request *request = allocation->request;
    struct context_scope scope;
    if (!contexts_enter(request->context, &scope))
        return CUDA_ERROR_NOT_SUPPORTED;
    CUresult result = allocate_in_scope(allocation, address);
    int most_trims = result == CUDA_ERROR_OUT_OF_MEMORY && may_wait_for_frees(allocation) ? 2 : 1;
    for (int trims = 0; trims < most_trims && result == CUDA_ERROR_OUT_OF_MEMORY &&
                        heap_could_make_room(allocation->heap, request->context, request->size);
         trims++) {
        trim_for_lack(allocation->heap, request->size, trims ? TRIM_EVENTUALLY : TRIM_AT_ONCE);
        result = allocate_in_scope(allocation, address);
    }
    contexts_leave(&scope);
    return result;
}

/* A cached slot needs nothing of the driver if it has this geometry's paint, or has none and is to get none.
 */
HOT_PATH static uint64_t allocate_cached(struct heap *heap, const struct heap_request *request)
    REQUIRES(main_lock)
{
    struct allocation allocation = {
        .request = request, .heap = heap, .device_heap = heap_on(heap, request->pool->device)};
    if (!scanner_can_paint(request->context))
        return 0;
    choose_geometry(&allocation, heap_has_guards(heap, request->pool->device));
    struct slot *slot = cache_find_equal(heap, &allocation.geometry, request->stream, false);
    if (!slot && allocation.device_heap->arena && belongs_in_arena(&allocation)) {
        allocation.geometry = geometry_in_arena(allocation.geometry);
        slot = cache_find_equal(heap, &allocation.geometry, request->stream, false);
    }
    if (!slot)
        slot = reuse_find_unpainted(heap, &allocation.geometry, request);
    else if (!slot->paint.present || slot->flipped)
        return 0;
    if (!slot)
        return 0;
    ASSERT(slot->state == SLOT_CACHED);
    slot_move(slot, SLOT_RESERVED);
    return make_live(&allocation, slot, true);
}

uint64_t heap_allocate_at_once(struct heap *heap, const struct heap_request *request)
{
    if (UNLIKELY(request->context->state != CONTEXT_OPEN || heap->config.fills ||
                 flips_is_due(heap, request)))
        return 0;
    struct slot *slot = LIKELY(request->stream) ? dirty_find_renewable(heap, request) : NULL;
    return slot ? renew(slot, request) : allocate_cached(heap, request);
}

CUresult heap_allocate(struct heap *heap, const struct heap_request *request, CUdeviceptr *address)
{
    struct pool *pool = request->pool;
    ASSERT(request->size && pool->device == request->context->device);
    ASSERT(request->alignment && !(request->alignment & (request->alignment - 1)));
    struct heap_request decided = *request;
    struct allocation allocation = {
        .request = &decided,
        .heap = heap,
        .device_heap = heap_on(heap, pool->device),
        .worker = request->stream ? request->stream : streams_internal(request->context),
    };
    if (request->size > pool->device->memory || !allocation.worker)
        return CUDA_ERROR_NOT_SUPPORTED;
    lock_take(&main_lock);
    decided.flipped = flips_take(heap, request);
    uint64_t at_once = decided.flipped ? 0 : heap_allocate_at_once(heap, request);
    lock_drop(&main_lock);
    if (!at_once)
        return allocate_with_driver(&allocation, address);
    *address = at_once;
    return CUDA_SUCCESS;
}

bool heap_revive(struct heap *heap, const struct heap_request *request, uint64_t address)
{
    struct heap_request as_before = *request;
    struct allocation allocation = {.request = &as_before, .heap = heap};
    quarantine_lift(heap, address, request->context);
    lock_take(&main_lock);
    struct slot *slot = space_slot_at(&heap->space, address);
    if (slot) {
        struct geometry wanted = geometry_for(request);
        as_before.flipped = slot->flipped;
        wanted.alignment = (uint32_t)at_least(wanted.alignment, slot->geometry.alignment);
        allocation.geometry = slot->geometry.in_arena ? geometry_in_arena(wanted)
                                                      : geometry_with_guard(wanted, slot->geometry.guarded);
    }
    bool possible = slot && (slot->state == SLOT_DIRTY || slot->state == SLOT_CACHED) &&
                    slot->buffer.record.address == address && slot->buffer.record.size == request->size &&
                    geometry_equal(&slot->geometry, &allocation.geometry) &&
                    order_before(slot->freed, request->stream) && !slot->paint.busy &&
                    order_before(slot->paint.last, request->stream);
    if (possible) {
        if (slot->state == SLOT_DIRTY)
            slot_move(slot, SLOT_CACHED);
        slot_move(slot, SLOT_RESERVED);
        make_live(&allocation, slot, slot->paint.present);
    }
    lock_drop(&main_lock);
    return possible;
}
