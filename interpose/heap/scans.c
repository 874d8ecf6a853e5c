#include <utlist.h>

#include "interpose/base/lock.h"
#include "interpose/base/time.h"
#include "interpose/heap/dirty.h"
#include "interpose/heap/heap.h"
#include "interpose/heap/space.h"
#include "interpose/journal/journal.h"
#include "interpose/timeline/order.h"
#include "interpose/timeline/waits.h"

/* Sweeps at synchronisations may take this share of the time, and save up to this much. */
enum {
    TIME_SHARE = 100
};
#define MOST_CREDIT ((int64_t)(50 * MILLISECOND))

enum {
    LONGEST_WALK = 4 * BATCH_SLOTS
};

void heap_scan_names(const struct pointer_arguments *names, struct stream *stream, uint64_t number)
{
    struct batch batch;
    batch_begin(&batch, stream, number);
    lock_take();
    for (size_t i = 0; i < names->count; i++) {
        struct slot *slot = space_slot_at(names->addresses[i]);
        if (slot && (slot->state == SLOT_LIVE || slot->state == SLOT_WATCHED) &&
            batch_can_scan(&batch, slot)) {
            batch_add(&batch, slot, REDZONE_SCAN);
            slot->clean_since = number + 1;
        }
        if (batch_is_full(&batch))
            batch_submit(&batch);
    }
    batch_submit(&batch);
    lock_drop();
}

static bool is_in_use(const struct slot *slot)
{
    for (const struct use *use = slot->uses; use < slot->uses + SLOT_USES; use++)
        if (!order_passed(use->fence))
            return true;
    return false;
}

/* Locked. Takes up to `most` slots from the front of the arena's list and puts them at its back. Returns how
 * many. */
static size_t collect_live(struct batch *batch, size_t most, bool even_in_use)
{
    struct arena *arena = slot_arena(batch->stream->context->device);
    const struct slot *last = arena->scanned ? arena->scanned->prev : NULL;
    size_t walked = 0;
    for (struct slot *slot = NULL; slot != last && walked < most && !batch_is_full(batch); walked++) {
        slot = arena->scanned;
        DL_DELETE(arena->scanned, slot);
        DL_APPEND(arena->scanned, slot);
        slot->brought_forward = false;
        bool in_use = is_in_use(slot);
        if ((in_use && !even_in_use) || !batch_can_scan(batch, slot))
            continue;
        batch_add(batch, slot, REDZONE_SCAN);
        slot->touched = in_use;
        if (!in_use)
            slot->clean_since = journal_count(SECTION_LAUNCHES) + 1;
    }
    return walked;
}

/* Locked; drops the lock for a while. */
static bool submit_and_wait(struct batch *batch)
{
    struct fence fence = batch_submit(batch);
    lock_drop();
    bool finished = waits_for_internal(fence);
    lock_take();
    return finished;
}

/* NULL unless the context has had buffers of ours. */
static struct stream *sweeper(struct context *context)
{
    return context->scanner ? streams_internal(context) : NULL;
}

void heap_sweep(struct context *context)
{
    static int64_t credit = MOST_CREDIT;
    static uint64_t reckoned;
    uint64_t start = time_steady();
    lock_take();
    if (reckoned && start > reckoned)
        credit += (int64_t)((start - reckoned) / TIME_SHARE);
    int64_t allowed = credit = credit < MOST_CREDIT ? credit : MOST_CREDIT;
    reckoned = start;
    lock_drop();

    struct batch batch;
    batch_begin(&batch, allowed > 0 ? sweeper(context) : NULL, 0);
    if (!batch.stream)
        return;
    const struct arena *arena = slot_arena(context->device);
    lock_take();
    for (bool more = true; more && (int64_t)(time_steady() - start) < allowed;) {
        dirty_collect(&batch);
        collect_live(&batch, LONGEST_WALK, false);
        more = batch_is_full(&batch) && arena->scanned && arena->scanned->touched;
        more = submit_and_wait(&batch) && more;
    }
    credit -= (int64_t)(time_steady() - start);
    lock_drop();
}

void heap_sweep_freed(struct context *context)
{
    struct batch batch;
    batch_begin(&batch, sweeper(context), 0);
    lock_take();
    for (bool more = batch.stream != NULL; more;) {
        dirty_collect(&batch);
        more = batch_is_full(&batch);
        submit_and_wait(&batch);
    }
    lock_drop();
}

/* Locked; drops the lock for a while. A thorough sweep outwaits a GPU that other processes keep busy. */
static void finish_own(struct stream *own)
{
    struct fence last = {own, own->tick};
    lock_drop();
    waits_for(last, 2 * SECOND);
    lock_take();
}

void heap_sweep_all(struct context *context)
{
    struct batch batch;
    batch_begin(&batch, sweeper(context), 0);
    if (!batch.stream)
        return;
    heap_sweep_freed(context);
    lock_take();
    size_t left = 0, walked = 1;
    for (const struct slot *slot = slot_arena(context->device)->scanned; slot; slot = slot->next)
        left++;
    for (size_t batches = 1; left && walked; left -= walked, batches++) {
        walked = collect_live(&batch, left, true);
        if (batches % 16)
            batch_submit(&batch);
        else
            submit_and_wait(&batch);
    }
    finish_own(batch.stream);
    lock_drop();
}

uint64_t heap_slab_at(uint64_t address)
{
    const struct slot *slot = space_slot_at(address);
    return slot && slot->mapping->cell_count > 1 ? slot->mapping->base : 0;
}

void heap_sweep_slab(struct context *context, uint64_t address)
{
    struct batch batch;
    batch_begin(&batch, sweeper(context), 0);
    lock_take();
    const struct slot *first = batch.stream && heap_slab_at(address) ? space_slot_at(address) : NULL;
    if (first) {
        /* The lock is dropped on the way, so go by address. */
        uint64_t base = first->mapping->base, step = first->mapping->cell_size,
                 end = base + step * first->mapping->cell_count;
        for (uint64_t at = base; at < end; at += step) {
            struct slot *slot = space_slot_at(at);
            if (slot && slot->state != SLOT_TAKEN && batch_can_scan(&batch, slot))
                batch_add(&batch, slot, REDZONE_SCAN);
            if (batch_is_full(&batch))
                submit_and_wait(&batch);
        }
        batch_submit(&batch);
        finish_own(batch.stream);
    }
    lock_drop();
}
