#include "interpose/heap/trim.h"

#include <utlist.h>

#include "interpose/base/lock.h"
#include "interpose/base/numbers.h"
#include "interpose/base/settings.h"
#include "interpose/base/time.h"
#include "interpose/heap/cache.h"
#include "interpose/heap/heap.h"
#include "interpose/heap/mappings.h"
#include "interpose/heap/quarantine.h"
#include "interpose/timeline/waits.h"

/* What cuMemFree gave back may be what another process is waiting for, so it goes sooner than a pool's. */
#define PLAIN_IDLE_TIME SECOND
#define POOL_IDLE_TIME (30 * SECOND)

enum {
    MOST_SKIPPED = 256,
    HEADROOM_PART = 64
};

struct goal {
    const struct pool *pool;   /* only this one's */
    uint64_t mapped, rounding; /* trim while there is more than this */
    bool guarded_only;
    bool by_age, given_up; /* those go even when there is not too much */
    bool may_block;        /* cuMemFree waits for the device */
};

uint64_t trim_ceiling(const struct device *device)
{
    const struct arena *arena = slot_arena(device);
    return arena->most_live + arena->most_live / 2 + slot_budget(device);
}

void trim_end_slot(struct slot *slot, struct mapping **ended)
{
    struct arena *arena = slot->home;
    if (slot->mapping->mapped) {
        arena->rounding -= slot_rounding(slot);
        arena->idle -= slot->room;
    }
    struct mapping *mapping = mappings_end_slot(slot);
    if (mapping)
        LL_PREPEND(*ended, mapping);
}

static bool is_old(const struct slot *slot, uint64_t now)
{
    const struct pool *pool = slot->mapping->pool;
    return pool->closed || !slot->idle_since ||
           now - slot->idle_since > (pool->context ? PLAIN_IDLE_TIME : POOL_IDLE_TIME);
}

static bool trim(const struct device *device, struct goal goal)
{
    struct arena *arena = slot_arena(device);
    struct mapping *ended = NULL;
    lock_take();
    uint64_t now = time_steady();
    size_t skipped = 0;
    for (struct slot *slot = arena->cached, *next; slot && (goal.may_block || skipped < MOST_SKIPPED);
         slot = next) {
        bool over = arena->mapped > goal.mapped || arena->rounding > goal.rounding;
        if (!over && !goal.by_age && !(goal.given_up && !slot->idle_since))
            break;
        next = slot->next;
        if ((over || is_old(slot, now)) && (!goal.pool || slot->mapping->pool == goal.pool) &&
            (!goal.guarded_only || slot->shape.guarded) && (goal.may_block || !slot->mapping->owner) &&
            slot_is_quiet(slot)) {
            cache_remove(slot);
            trim_end_slot(slot, &ended);
        } else {
            skipped++;
        }
    }
    lock_drop();
    bool any = ended != NULL;
    mappings_destroy(ended);
    return any;
}

bool trim_make_room(const struct device *device, uint64_t room)
{
    size_t available = 0, total = 0;
    if (driver.cuMemGetInfo_v2(&available, &total) != CUDA_SUCCESS)
        available = total = SIZE_MAX;
    uint64_t lacking = less(room + device->memory / HEADROOM_PART, available);
    lock_take();
    const struct arena *arena = slot_arena(device);
    uint64_t ceiling = trim_ceiling(device), leaving = less(arena->mapped, lacking), idle = arena->idle;
    lock_drop();
    if (room <= available + idle) /* a request that cannot succeed should not cost the cache */
        trim(device,
             (struct goal){.mapped = at_most(ceiling, leaving), .rounding = UINT64_MAX, .given_up = true});
    return available == SIZE_MAX || available + idle >= room + 2 * slot_budget(device) ||
           available + idle >= total / 2;
}

void trim_rounding(const struct device *device, uint64_t rounding)
{
    trim(device, (struct goal){.mapped = UINT64_MAX,
                               .rounding = less(slot_budget(device), rounding),
                               .guarded_only = true});
}

void heap_trim_idle(void)
{
    for (int index = 0; index < devices_count(); index++) {
        lock_take();
        uint64_t ceiling = trim_ceiling(devices_at(index));
        lock_drop();
        trim(devices_at(index), (struct goal){.mapped = ceiling, .rounding = UINT64_MAX, .by_age = true});
    }
}

void heap_trim_waited(const struct device *device)
{
    if (settings()->guard != GUARD_NONE && device->can_map)
        return;
    lock_take();
    uint64_t ceiling = trim_ceiling(device);
    lock_drop();
    trim(device, (struct goal){.mapped = ceiling, .rounding = UINT64_MAX, .may_block = true});
}

bool heap_trim(const struct pool *pool, bool wait)
{
    bool any = false;
    for (struct context *context = contexts_all(); context; context = context->next) {
        if ((pool && pool->device != context->device) || !heap_idle_bytes(context->device))
            continue;
        uint64_t now = time_steady();
        if (wait && waits_for_context(context) == CUDA_SUCCESS)
            heap_unpark(context, now);
        heap_sweep_freed(context);
    }
    if (traps_armed()) {
        traps_spring(0);
        any = !traps_armed();
    }
    for (int index = 0; index < devices_count(); index++) {
        if (wait)
            traps_stop_watching(devices_at(index));
        any |= trim(devices_at(index), (struct goal){.pool = pool, .may_block = true});
    }
    return any;
}

uint64_t heap_idle_bytes(const struct device *device)
{
    lock_take();
    uint64_t idle = slot_arena(device)->idle;
    lock_drop();
    return idle;
}
