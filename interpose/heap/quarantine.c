#include "interpose/heap/quarantine.h"

#include <pthread.h>
#include <stdatomic.h>
#include <utlist.h>

#include "interpose/base/lock.h"
#include "interpose/base/time.h"
#include "interpose/heap/cache.h"
#include "interpose/heap/mappings.h"
#include "interpose/heap/space.h"
#include "interpose/redzones/batch.h"
#include "interpose/timeline/order.h"
#include "interpose/timeline/waits.h"

enum {
    MOST_RETIRED = 16384,
    MOST_EVICTIONS = 8,
    LEAST_WATCHED = 256 << 10 /* bytes, even with no budget */
};

void (*traps_on_armed)(void);

static struct slot *armed, *retired;
static atomic_size_t armed_count;
static size_t retired_count;
static uint64_t retired_span;

/* Held while unmapping, so that a launch cannot overtake the thread that is springing its trap. */
static pthread_mutex_t springing = PTHREAD_MUTEX_INITIALIZER;

static uint64_t span_of(const struct slot *slot)
{
    return slot->mapping->span_end - slot->mapping->span_start;
}

void traps_remove(struct slot *slot)
{
    struct arena *arena = slot->home;
    if (slot->state == SLOT_ARMED) {
        DL_DELETE(armed, slot);
        armed_count--;
    } else if (slot->state == SLOT_WATCHED) {
        DL_DELETE(arena->scanned, slot);
        DL_DELETE2(arena->watched, slot, prev_equal, next_equal);
        arena->watched_bytes -= slot->room;
    } else {
        DL_DELETE(retired, slot);
        retired_count--;
        retired_span -= span_of(slot);
    }
    slot->state = SLOT_TAKEN;
}

/* Locked. The oldest go back to the cache, without their paint. */
static void thin_out_watched(struct arena *arena, uint64_t allowed, size_t most)
{
    for (size_t i = 0; i < most && arena->watched_bytes > allowed && slot_is_quiet(arena->watched); i++) {
        struct slot *oldest = arena->watched;
        traps_remove(oldest);
        records_drop(&oldest->buffer);
        oldest->painted = false;
        cache_put(oldest);
    }
}

/* Locked; drops the lock for a while. */
static void watch(struct slot *slot, struct batch *batch)
{
    struct arena *arena = slot->home;
    const struct device *device = slot->mapping->pool->device;
    thin_out_watched(arena, slot_budget(device) / 8 + LEAST_WATCHED, MOST_EVICTIONS);
    bool can_paint = batch->stream && !slot->busy && batch->stream->context->device == device &&
                     order_before(slot->ours, batch->stream) && order_before(slot->freed, batch->stream);
    slot->state = SLOT_WATCHED;
    slot->painted = false;
    slot->touched = true;
    DL_PREPEND(arena->scanned, slot);
    DL_APPEND2(arena->watched, slot, prev_equal, next_equal);
    arena->watched_bytes += slot->room;
    if (can_paint) {
        batch_add(batch, slot, REDZONE_PAINT);
        batch_submit(batch);
    }
}

void traps_set(struct slot *slot, struct stream *stream)
{
    struct batch batch;
    batch_begin(&batch, stream, 0);
    slot->state = SLOT_TAKEN;
    if (stream && order_before(slot->freed, stream) && batch_can_scan(&batch, slot)) {
        batch_add(&batch, slot, REDZONE_SCAN);
        batch_submit(&batch);
    }
    if (!slot->shape.guarded) {
        watch(slot, &batch);
        return;
    }
    slot->state = SLOT_ARMED;
    slot->waited_for = false;
    DL_APPEND(armed, slot);
    armed_count++;
    lock_drop();
    if (traps_on_armed)
        traps_on_armed();
    lock_take();
}

/* Locked; drops the lock for a while. */
static void spring(struct slot *slot)
{
    struct mapping *ended = NULL;
    slot->busy = true;
    lock_drop();
    mappings_unmap(slot->mapping);
    lock_take();
    slot->busy = false;
    traps_remove(slot);
    slot->home->idle -= slot->room;
    slot->home->rounding -= slot_rounding(slot);
    slot->state = SLOT_RETIRED;
    DL_APPEND(retired, slot);
    retired_count++;
    retired_span += span_of(slot);
    while (retired && (retired_count > MOST_RETIRED || retired_span > space_allowance())) {
        struct slot *oldest = retired;
        traps_remove(oldest);
        struct mapping *mapping = mappings_end_slot(oldest);
        LL_PREPEND(ended, mapping);
    }
    lock_drop();
    mappings_destroy(ended);
    lock_take();
}

static void wait_for_newest(uint64_t deadline)
{
    struct fence freed = {0}, ours = {0};
    lock_take();
    if (armed && !armed->prev->waited_for) {
        freed = armed->prev->freed;
        ours = armed->prev->ours;
        armed->prev->waited_for = deadline >= MILLISECOND;
    }
    lock_drop();
    if (waits_for(freed, deadline))
        waits_for(ours, deadline);
}

bool traps_spring(uint64_t deadline)
{
    if (!armed_count)
        return false;
    if (deadline)
        wait_for_newest(deadline);
    pthread_mutex_lock(&springing);
    lock_take();
    for (struct slot *slot = armed; slot;)
        if (slot_is_quiet(slot)) {
            spring(slot);
            slot = armed;
        } else {
            slot = slot->next;
        }
    lock_drop();
    pthread_mutex_unlock(&springing);
    return armed_count != 0;
}

void traps_stop_watching(const struct device *device)
{
    lock_take();
    thin_out_watched(slot_arena(device), 0, SIZE_MAX);
    lock_drop();
}

bool traps_armed(void)
{
    return armed_count != 0;
}
