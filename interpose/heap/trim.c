#include "interpose/heap/trim.h"

#include "interpose/base/numbers.h"
#include "interpose/heap/dirty.h"
#include "interpose/heap/mappings.h"
#include "interpose/heap/quarantine.h"
#include "interpose/heap/slot.h"
#include "interpose/timeline/waits.h"

/* What cuMemFree gave back may be what another process is waiting for, so it goes sooner than a pool's. */
#define PLAIN_IDLE_TIME SECOND
#define POOL_IDLE_TIME (30 * SECOND)

enum {
    MOST_SKIPPED = 256,
    HEADROOM_PART = 64 /* of the device's memory, which is left free for the driver */
};

struct goal {
    const struct pool *pool;   /* if set, only this pool's slots go */
    uint64_t mapped, rounding; /* slots go while there is more than this */
    bool guarded_only;
    bool by_age, given_up; /* such slots go even when there is not too much */
    bool may_block;        /* cuMemAlloc memory may go too, although cuMemFree waits for the device */
};

uint64_t trim_ceiling(const struct device_heap *device_heap)
{
    return device_heap->most_live + device_heap->most_live / 2 + device_heap->budget;
}

static bool is_old(const struct slot *slot, uint64_t now) REQUIRES(main_lock)
{
    const struct pool *pool = slot->mapping->pool;
    return pool->released || !slot->idle_since ||
           now - slot->idle_since > (pool->kind == POOL_PLAIN ? PLAIN_IDLE_TIME : POOL_IDLE_TIME);
}

/* Returns whether any memory was given back. */
static bool trim(struct device_heap *device_heap, struct goal goal) EXCLUDES(main_lock)
{
    struct mapping *emptied = NULL;
    lock_take(&main_lock);
    uint64_t now = time_steady();
    size_t skipped = 0;
    for (struct slot *slot = device_heap->cached, *next; slot && (goal.may_block || skipped < MOST_SKIPPED);
         slot = next) {
        bool over = device_heap->mapped > goal.mapped || device_heap->bytes.rounding > goal.rounding;
        if (!over && !goal.by_age && !(goal.given_up && !slot->idle_since))
            break;
        next = slot->next;
        if ((over || is_old(slot, now)) && (!goal.pool || slot->mapping->pool == goal.pool) &&
            (!goal.guarded_only || slot->geometry.guarded) && (goal.may_block || !slot->mapping->owner) &&
            slot_is_quiet(slot))
            mappings_destroy_slot(slot, &emptied);
        else
            skipped++;
    }
    lock_drop(&main_lock);
    bool any = emptied != NULL;
    mappings_destroy(device_heap->heap, emptied);
    return any;
}

bool trim_make_room(struct device_heap *device_heap, uint64_t bytes)
{
    size_t available = 0, total = 0;
    if (driver.cuMemGetInfo_v2(&available, &total) != CUDA_SUCCESS)
        available = total = SIZE_MAX;
    uint64_t lacking = less(bytes + device_heap->device->memory / HEADROOM_PART, available);
    lock_take(&main_lock);
    uint64_t most = at_most(trim_ceiling(device_heap), less(device_heap->mapped, lacking)),
             idle = device_heap->bytes.idle;
    lock_drop(&main_lock);
    if (bytes <= available + idle) /* a request that cannot succeed should not cost the cache */
        trim(device_heap, (struct goal){.mapped = most, .rounding = UINT64_MAX, .given_up = true});
    return available == SIZE_MAX || available + idle >= bytes + 2 * device_heap->budget ||
           available + idle >= total / 2;
}

void trim_rounding(struct device_heap *device_heap, uint64_t rounding)
{
    trim(device_heap, (struct goal){.mapped = UINT64_MAX,
                                    .rounding = less(device_heap->budget, rounding),
                                    .guarded_only = true});
}

static void trim_to_ceiling(struct device_heap *device_heap, struct goal goal) EXCLUDES(main_lock)
{
    lock_take(&main_lock);
    goal.mapped = trim_ceiling(device_heap);
    lock_drop(&main_lock);
    goal.rounding = UINT64_MAX;
    trim(device_heap, goal);
}

void heap_trim_idle(struct heap *heap)
{
    for (int index = 0; index < devices_count(); index++)
        trim_to_ceiling(&heap->devices[index], (struct goal){.by_age = true});
}

void heap_trim_waited(struct heap *heap, const struct device *device)
{
    if (heap->config.guard == GUARD_NONE || !device->can_map)
        trim_to_ceiling(heap_on(heap, device), (struct goal){.may_block = true});
}

bool heap_trim(struct heap *heap, const struct pool *pool, bool wait)
{
    for (struct context *context = contexts_all(); context; context = context->next) {
        if ((pool && pool->device != context->device) || !heap_idle_bytes(heap, context->device))
            continue;
        uint64_t now = time_steady();
        if (wait && waits_for_context(context) == CUDA_SUCCESS)
            heap_resume_frees(heap, context, now);
        dirty_sweep(heap, context);
    }
    bool any = heap->unmap_pending_count && !heap_unmap_quarantined(heap, 0);
    for (int index = 0; index < devices_count(); index++) {
        if (wait)
            quarantine_release_poisoned(&heap->devices[index]);
        any |= trim(&heap->devices[index], (struct goal){.pool = pool, .may_block = true});
    }
    return any;
}

uint64_t heap_idle_bytes(struct heap *heap, const struct device *device)
{
    lock_take(&main_lock);
    uint64_t idle = heap_on(heap, device)->bytes.idle;
    lock_drop(&main_lock);
    return idle;
}
