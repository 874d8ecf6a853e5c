#include "interpose/heap/trim.h"

#include "interpose/base/numbers.h"
#include "interpose/heap/arena.h"
#include "interpose/heap/dirty.h"
#include "interpose/heap/mappings.h"
#include "interpose/heap/quarantine.h"
#include "interpose/heap/shortage.h"
#include "interpose/heap/slot.h"
#include "interpose/timeline/order.h"
#include "interpose/timeline/waits.h"

/* Another process may be waiting for memory that the driver would have released, so that goes sooner. */
#define RELEASED_IDLE_TIME SECOND
#define KEPT_IDLE_TIME (30 * SECOND)
#define SOON (2 * SECOND)
#define EVENTUALLY (3600 * SECOND)

enum {
    MOST_SKIPPED = 256,
    UNRELEASED = 128 << 20, /* bytes of a pool's freed buffers */
    HEADROOM_PART = 64      /* of the device's memory, which is left free for the driver */
};

struct goal {
    const struct pool *pool;   /* if set, only this pool's slots go */
    uint64_t mapped, rounding; /* slots go while there is more than this */
    uint64_t freed;            /* if set, only while `pool` has more than this */
    bool to_ceiling;           /* in place of `mapped` and `rounding` */
    bool rounded_only;
    bool keeps_arena, keeps_small;
    uint64_t wanted;       /* if set, the device lacks memory for this many bytes */
    bool by_age, given_up; /* such slots go even when there is not too much */
    bool may_block;        /* cuMemAlloc memory may go too, although cuMemFree waits for the device */
};

uint64_t trim_ceiling(const struct device_heap *device_heap)
{
    return device_heap->most_live + device_heap->most_live / 2 + device_heap->budget;
}

static uint64_t threshold_of(const struct heap *heap, const struct pool *pool)
{
    return heap->stands_in ? UINT64_MAX : pool->release_threshold;
}

static bool is_old(const struct slot *slot, uint64_t now) REQUIRES(main_lock)
{
    const struct pool *pool = slot->mapping->pool;
    bool kept = pool->kind != POOL_PLAIN && pool->mapped <= threshold_of(slot->device_heap->heap, pool);
    return pool->released || !slot->idle_since ||
           now - slot->idle_since > (kept ? KEPT_IDLE_TIME : RELEASED_IDLE_TIME);
}

/* Returns whether any memory was given back. */
static bool trim(struct device_heap *device_heap, struct goal goal) EXCLUDES(main_lock)
{
    struct mapping *emptied = NULL;
    lock_take(&main_lock);
    if (goal.to_ceiling) {
        goal.mapped = trim_ceiling(device_heap);
        goal.rounding = UINT64_MAX;
    }
    uint64_t now = time_steady();
    size_t skipped = 0, gone = 0;
    for (struct slot *slot = device_heap->cached, *next; slot && (goal.may_block || skipped < MOST_SKIPPED);
         slot = next) {
        bool over = goal.freed
                        ? goal.pool->freed > goal.freed
                        : device_heap->mapped > goal.mapped || device_heap->bytes.rounding > goal.rounding;
        if (!over && !goal.by_age && !(goal.given_up && !slot->idle_since))
            break;
        next = slot->next;
        if (slot->mapping->arena ? goal.keeps_arena : goal.keeps_small && slot->capacity <= DEVICE_PAGE)
            continue;
        if ((over || is_old(slot, now)) && (!goal.pool || slot->mapping->pool == goal.pool) &&
            (!goal.rounded_only || slot->rounding) && (goal.may_block || !slot->mapping->owner) &&
            slot_is_quiet(slot)) {
            gone += slot->capacity > DEVICE_PAGE;
            mappings_destroy_slot(slot, &emptied);
        } else {
            skipped++;
        }
    }
    if (goal.wanted)
        shortage_note(device_heap, gone, goal.wanted);
    bool has_chunks = arena_gaps(device_heap->arena) && !goal.keeps_arena && !goal.rounded_only &&
                      (!goal.pool || goal.pool == &device_heap->tensors);
    lock_drop(&main_lock);
    bool any = emptied != NULL;
    mappings_destroy(device_heap->heap, emptied);
    return (has_chunks &&
            arena_trim(device_heap, goal.mapped, goal.by_age ? less(now, KEPT_IDLE_TIME) : 0)) ||
           any;
}

static uint64_t idle_on(const struct device_heap *device_heap) REQUIRES(main_lock)
{
    return device_heap->bytes.idle + arena_gaps(device_heap->arena);
}

/* An arena would soon want its chunks back, so it gives none up for the headroom. Nor do small slots go for
 * each other. */
bool trim_make_room(struct device_heap *device_heap, uint64_t bytes)
{
    size_t available = 0, total = 0;
    if (driver.cuMemGetInfo_v2(&available, &total) != CUDA_SUCCESS)
        available = total = SIZE_MAX;
    uint64_t lacking = less(bytes + device_heap->device->memory / HEADROOM_PART, available);
    lock_take(&main_lock);
    uint64_t idle = idle_on(device_heap);
    struct goal goal = {.mapped = at_most(trim_ceiling(device_heap), less(device_heap->mapped, lacking)),
                        .rounding = UINT64_MAX,
                        .given_up = true,
                        .keeps_arena = shortage_lasts(device_heap),
                        .keeps_small = lacking && bytes <= DEVICE_PAGE,
                        .wanted = lacking ? bytes : 0};
    bool plentiful = available == SIZE_MAX || available + idle >= bytes + 2 * device_heap->budget ||
                     available + idle >= total / 2;
    device_heap->available = at_most(available, device_heap->device->memory) + idle;
    lock_drop(&main_lock);
    if (bytes <= available + idle) /* a request that cannot succeed should not cost the cache */
        trim(device_heap, goal);
    return plentiful;
}

void trim_rounding(struct device_heap *device_heap, uint64_t rounding)
{
    trim(device_heap, (struct goal){.mapped = UINT64_MAX,
                                    .rounding = less(device_heap->budget, rounding),
                                    .rounded_only = true});
}

void heap_trim_idle(struct heap *heap)
{
    lock_take(&unmap_lock);
    for (int index = 0; index < devices_count(); index++)
        trim(&heap->devices[index], (struct goal){.to_ceiling = true, .by_age = true});
    lock_drop(&unmap_lock);
}

void heap_trim_waited(struct heap *heap, const struct device *device)
{
    if (heap->config.guard == GUARD_NONE || !device->can_map)
        trim(heap_on(heap, device), (struct goal){.to_ceiling = true, .may_block = true});
}

OFTEN void heap_release_freed(struct heap *heap, struct context *context, enum pool_kind kind)
{
    for (const struct pool *pool = heap->pools; pool; pool = pool->next) {
        if (pool->kind != kind || pool->device != context->device)
            continue;
        lock_take(&main_lock);
        uint64_t kept =
            UNRELEASED + at_most(less(threshold_of(heap, pool), pool->used), pool->device->memory);
        bool over = pool->freed > kept;
        lock_drop(&main_lock);
        if (!over)
            continue;
        dirty_sweep(heap, context);
        trim(heap_on(heap, pool->device),
             (struct goal){.pool = pool, .freed = kept, .may_block = kind == POOL_PLAIN});
    }
}

/* The end of the stream's work on slots that are idle. */
static struct fence last_on_idle_slots(const struct heap *heap, struct stream *stream) REQUIRES(main_lock)
{
    struct fence last = {stream, 0};
    if (order_passed((struct fence){stream, stream->tick}))
        return last;
    last.tick = arena_last_use(heap->devices[stream->context->device->index].arena, stream);
    for (const struct mapping *mapping = heap->mappings; mapping; mapping = mapping->next)
        for (uint32_t cell = 0; cell < mapping->cell_count; cell++) {
            const struct slot *slot = mapping->cells[cell];
            if (!slot || slot->state == SLOT_LIVE || slot->state == SLOT_RESERVED)
                continue;
            last.tick = at_least(last.tick, slot->freed.stream == stream ? slot->freed.tick : 0);
            last.tick = at_least(last.tick, slot->paint.last.stream == stream ? slot->paint.last.tick : 0);
        }
    return last;
}

static void wait_for_frees(struct heap *heap, struct context *context, enum trim_wait wait)
    EXCLUDES(main_lock)
{
    struct deadline deadline = time_deadline(wait == TRIM_EVENTUALLY ? EVENTUALLY
                                             : wait == TRIM_SOON     ? SOON
                                                                     : 0);
    uint64_t now = time_steady();
    lock_take(&main_lock);
    for (size_t i = 0; i < streams_count(); i++) {
        struct stream *stream = streams_at(i);
        struct fence last =
            stream->context->owner == context ? last_on_idle_slots(heap, stream) : (struct fence){0};
        if (!last.tick)
            continue;
        lock_drop(&main_lock);
        waits_while_pending(last, &deadline);
        lock_take(&main_lock);
    }
    bool owes_wait = wait != TRIM_AT_ONCE && heap_on(heap, context->device)->deferred;
    lock_drop(&main_lock);
    if (owes_wait && waits_for_context(context) == CUDA_SUCCESS)
        heap_resume_frees(heap, context, now);
}

static uint64_t idle_bytes(struct heap *heap, const struct device *device) EXCLUDES(main_lock)
{
    lock_take(&main_lock);
    uint64_t idle = idle_on(heap_on(heap, device));
    lock_drop(&main_lock);
    return idle;
}

static bool trim_all(struct heap *heap, const struct pool *pool, enum trim_wait wait, uint64_t wanted)
    EXCLUDES(main_lock)
{
    for (struct context *context = contexts_all(); context; context = context->next) {
        if (context->owner != context || (pool && pool->device != context->device) ||
            !idle_bytes(heap, context->device))
            continue;
        wait_for_frees(heap, context, wait);
        dirty_sweep(heap, context);
    }
    bool any = heap->unmap_pending_count && !heap_unmap_quarantined(heap, 0);
    for (int index = 0; index < devices_count(); index++) {
        if (wait != TRIM_AT_ONCE)
            quarantine_release_poisoned(&heap->devices[index]);
        any |= trim(&heap->devices[index], (struct goal){.pool = pool, .may_block = true, .wanted = wanted});
    }
    return any;
}

bool heap_trim(struct heap *heap, const struct pool *pool, enum trim_wait wait)
{
    return trim_all(heap, pool, wait, 0);
}

void trim_for_lack(struct heap *heap, uint64_t wanted, enum trim_wait wait)
{
    trim_all(heap, NULL, wait, wanted);
}

/* Vacant cells are not idle, but a slab's go with its last buffer. So all counts that is not live. */
bool heap_could_make_room(struct heap *heap, struct context *context, uint64_t bytes)
{
    struct context_scope scope;
    size_t available, total;
    if (!bytes || !contexts_enter(context, &scope))
        return true;
    CUresult result = driver.cuMemGetInfo_v2(&available, &total);
    contexts_leave(&scope);
    const struct device_heap *device_heap = heap_on(heap, context->device);
    lock_take(&main_lock);
    uint64_t spare = less(device_heap->mapped, device_heap->bytes.live);
    lock_drop(&main_lock);
    return result != CUDA_SUCCESS || bytes <= available + spare;
}

/* Memory that another thread is giving back would be in neither count. */
uint64_t heap_free_memory(struct heap *heap, const struct device *device)
{
    size_t available, total;
    lock_take(&unmap_lock);
    CUresult result = driver.cuMemGetInfo_v2(&available, &total);
    uint64_t idle = idle_bytes(heap, device);
    lock_drop(&unmap_lock);
    return result == CUDA_SUCCESS ? at_most(available + idle, device->memory) : device->memory;
}
