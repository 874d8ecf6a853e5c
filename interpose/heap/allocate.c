#include <utlist.h>

#include "interpose/base/lock.h"
#include "interpose/base/settings.h"
#include "interpose/heap/cache.h"
#include "interpose/heap/dirty.h"
#include "interpose/heap/heap.h"
#include "interpose/heap/mappings.h"
#include "interpose/heap/reuse.h"
#include "interpose/heap/trim.h"
#include "interpose/journal/journal.h"
#include "interpose/redzones/scanner.h"
#include "interpose/shared/options/suppression.h"
#include "interpose/timeline/marks.h"
#include "interpose/timeline/order.h"
#include "interpose/timeline/waits.h"

enum {
    DRIVER_ALIGNMENT = 512, /* what cuMemAlloc gives in practice */
    PYTORCH_ALIGNMENT = 16,
    NOT_A_NUMBER = 0xff, /* in every float format */
};

struct request {
    struct shape shape;
    struct context *context;
    struct stream *ordered; /* the job's stream, or NULL */
    struct stream *worker;  /* where our own work goes: that one, or ours */
    struct site *site;
};

/* Locked. */
static bool deserves_guard(const struct request *request)
{
    struct shape packed = request->shape, guarded = request->shape;
    const struct device *device = packed.pool->device;
    packed.guarded = false;
    guarded.guarded = true;
    uint64_t rounding = slot_room_for(&guarded) - guarded.size, budget = slot_budget(device);
    if (!slot_is_cell(&packed) || rounding <= slot_room_for(&packed) - packed.size)
        return true;
    struct arena *arena = slot_arena(device);
    uint64_t wanted = arena->live_rounding + rounding;
    bool fits = wanted + arena->unused <= (request->site->guarded ? slot_common_share(budget) : budget);
    if (!fits || wanted > arena->wanted_for_guards)
        arena->wanted_for_guards = fits ? wanted : budget;
    return fits;
}

/* Locked; drops the lock for a while. Whether a new guarded slot is within the budget. */
static bool affordable(const struct shape *shape)
{
    const struct device *device = shape->pool->device;
    uint64_t rounding = slot_room_for(shape) - shape->size, budget = slot_budget(device);
    if (slot_arena(device)->rounding + rounding > budget) {
        lock_drop();
        trim_rounding(device, rounding);
        lock_take();
    }
    return slot_arena(device)->rounding + rounding <= budget;
}

/* Locked; drops the lock for a while. May take the guard out of the request's shape. */
static CUresult obtain(struct request *request, struct slot **slot)
{
    struct shape *shape = &request->shape, packed = *shape;
    packed.guarded = false;
    bool can_pack = shape->guarded && slot_is_cell(&packed) && slot_room_for(&packed) < slot_room_for(shape);
    *slot = reuse_slot(shape, request->ordered, request->worker);
    if (*slot) {
        (*slot)->home->idle -= (*slot)->room;
        return CUDA_SUCCESS;
    }
    bool guard = !can_pack || affordable(shape), has_cell = mappings_have_cell(shape);
    lock_drop();
    bool plentiful = has_cell || trim_make_room(shape->pool->device, slot_room_for(shape));
    if (can_pack && !plentiful)
        journal_note_unlocked("The GPU was nearly full, so some small buffers had redzones only.");
    bool packs = can_pack && !(guard && plentiful);
    CUresult result = packs ? CUDA_SUCCESS : mappings_new_slot(shape, request->context, slot);
    lock_take();
    if (packs)
        shape->guarded = false;
    return result;
}

/* Locked. */
static void hand_over(struct slot *slot, const struct request *request, bool can_paint)
{
    const struct shape *shape = &request->shape;
    struct pool *pool = shape->pool;
    struct arena *arena = slot_arena(pool->device);
    if (memcmp(&slot->shape, shape, sizeof *shape) != 0) {
        cache_forget(slot);
        slot->painted = false;
        arena->rounding -= slot_rounding(slot);
        slot->shape = *shape;
        arena->rounding += slot_rounding(slot);
    }
    arena->live_rounding += slot_rounding(slot);
    arena->unused += slot_unused(slot);
    arena->live += slot->room;
    pool->used += shape->size;
    if (pool->used > pool->most_used)
        pool->most_used = pool->used;
    request->site->guarded += shape->guarded;

    slot->state = SLOT_LIVE;
    slot->site = request->site;
    slot->graphs = 0;
    slot->touched = slot->brought_forward = false;
    memset(slot->uses, 0, sizeof slot->uses);
    slot->buffer.record = (struct journal_buffer){
        .address = slot_place(slot),
        .size = shape->size,
        .access = pool->access,
        .site = request->site->id,
        .stream = (uint16_t)(request->ordered ? request->ordered->id : 0),
        .context = (uint16_t)request->context->id,
        .device = (uint8_t)pool->device->index,
        .memory = pool->context ? MEMORY_PLAIN : MEMORY_POOL,
        .protection = shape->padding   ? PROTECTION_NONE
                      : shape->guarded ? PROTECTION_GUARD
                      : can_paint      ? PROTECTION_REDZONES
                                       : PROTECTION_NONE,
        .alignment = shape->alignment,
    };
    records_open(&slot->buffer);
    slot->clean_since = slot->buffer.record.born;
    if (shape->guarded && shape->size % shape->alignment && shape->alignment > journal->alignment &&
        !(request->site->marks & STACK_IN_VENDOR_LIBRARY))
        journal->alignment = shape->alignment;
    DL_APPEND(arena->scanned, slot);
}

static struct shape shape_for(struct pool *pool, const struct stream *stream, uint64_t size,
                              const struct site *site)
{
    uint64_t usual =
        stream && (site->marks & STACK_IN_PYTORCH_ALLOCATOR) ? PYTORCH_ALIGNMENT : DRIVER_ALIGNMENT;
    return (struct shape){
        .pool = pool,
        .size = size,
        .padding = !site->padded   ? 0
                   : site->padding ? site->padding
                                   : suppression_default_padding(size),
        .alignment = (uint32_t)(settings()->align ? settings()->align : usual),
    };
}

/* Unlike paint, this writes where the owner will, so a buffer that is ready at once has to wait for it. The
 * owner may also free a buffer that it never used without waiting for its stream. */
static void poison(const struct request *request, struct slot *slot, uint64_t address)
{
    CUstream handle = request->worker->key.handle;
    if (driver.cuMemsetD8Async(address, NOT_A_NUMBER, request->shape.size, handle) != CUDA_SUCCESS)
        return;
    lock_take();
    struct fence poisoned = slot->freed = order_advance(request->worker);
    lock_drop();
    marks_place(poisoned);
    if (!request->ordered)
        driver.cuStreamSynchronize(handle);
}

__attribute__((noinline)) static CUresult allocate(struct request *request, CUdeviceptr *address)
{
    bool can_guard = mappings_can_guard(request->shape.pool->device),
         can_paint = scanner_prepare(request->context);
    struct slot *slot = NULL;
    struct batch batch;
    batch_begin(&batch, request->worker, 0);
    batch.work_follows = request->ordered != NULL;
    lock_take();
    request->shape.guarded = can_guard && deserves_guard(request);
    CUresult result = CUDA_SUCCESS;
    while (!slot && result == CUDA_SUCCESS)
        result = obtain(request, &slot);
    if (slot) {
        hand_over(slot, request, can_paint);
        *address = slot->buffer.record.address;
        if (!slot->painted && can_paint)
            batch_add(&batch, slot, REDZONE_PAINT);
        if (batch.slot_count) /* a launch that is made anyway */
            dirty_collect_own(&batch);
    }
    struct fence painted = batch_submit(&batch);
    lock_drop();
    if (!request->ordered)
        waits_for_internal(painted);
    if (slot && settings()->mode == MODE_STRICT)
        poison(request, slot, *address);
    return result;
}

/* Most allocations find a slot that already has their paint, and so need nothing of the driver. */
static bool allocate_painted(struct request *request, CUdeviceptr *address)
{
    bool can_guard = mappings_can_guard(request->shape.pool->device);
    lock_take();
    request->shape.guarded = can_guard && deserves_guard(request);
    struct slot *slot = request->context->state == CONTEXT_OPEN && scanner_is_ready(request->context)
                            ? cache_take_painted(&request->shape, request->ordered)
                            : NULL;
    if (slot) {
        slot->home->idle -= slot->room;
        hand_over(slot, request, true);
        *address = slot->buffer.record.address;
    }
    lock_drop();
    return slot != NULL;
}

CUresult heap_allocate(struct pool *pool, struct context *context, struct stream *stream, uint64_t size,
                       struct site *site, CUdeviceptr *address)
{
    struct request request = {shape_for(pool, stream, size, site), context, stream,
                              stream ? stream : streams_internal(context), site};
    struct context_scope scope;
    if (size > pool->device->memory || !request.worker)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (context->scanner && settings()->mode != MODE_STRICT && allocate_painted(&request, address))
        return CUDA_SUCCESS;
    if (!contexts_enter(context, &scope))
        return CUDA_ERROR_NOT_SUPPORTED;
    CUresult result = allocate(&request, address);
    contexts_leave(&scope);
    return result;
}
