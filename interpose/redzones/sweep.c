#include "interpose/redzones/sweep.h"

#include <utlist.h>

#include "interpose/base/time.h"
#include "interpose/journal/journal.h"
#include "interpose/redzones/scanner.h"
#include "interpose/timeline/waits.h"

enum {
    LONGEST_WALK = 4 * BATCH_BUFFERS,
    BATCHES_PER_WAIT = 16,
    TIME_SHARE = 100,
    PROMPT_SWEEPS = 100 /* after these, a job that waits often gets one each SWEEP_INTERVAL */
};
#define MOST_CREDIT ((int64_t)(50 * MILLISECOND))
#define SWEEP_INTERVAL (50 * MILLISECOND)
#define THOROUGH_WAIT (2 * SECOND)

void scan_queue_add(struct scan_queue *queue, struct paint *paint)
{
    paint->promoted = paint->exposed;
    if (paint->exposed)
        DL_PREPEND(queue->first, paint);
    else
        DL_APPEND(queue->first, paint);
}

void scan_queue_remove(struct scan_queue *queue, struct paint *paint)
{
    DL_DELETE(queue->first, paint);
}

void scan_queue_promote(struct scan_queue *queue, struct paint *paint)
{
    paint->exposed = true;
    if (LIKELY(paint->promoted))
        return;
    paint->promoted = true;
    DL_DELETE(queue->first, paint);
    DL_PREPEND(queue->first, paint);
}

bool sweep_begin(struct batch *batch, struct context *context)
{
    batch_begin(batch, scanner_is_prepared(context) ? streams_internal(context) : NULL, 0);
    return batch->stream != NULL;
}

/* Moves up to `most` buffers from the front of the queue to its back, adds those to the batch that can be
 * scanned, and returns how many it moved. */
static size_t collect(struct batch *batch, struct scan_queue *queue, size_t most, bool even_in_use)
    REQUIRES(main_lock)
{
    const struct paint *last = queue->first ? queue->first->prev : NULL;
    size_t walked = 0;
    for (struct paint *paint = NULL; paint != last && walked < most && !batch_is_full(batch); walked++) {
        paint = queue->first;
        DL_DELETE(queue->first, paint);
        DL_APPEND(queue->first, paint);
        paint->promoted = false;
        bool in_use = !uses_are_finished(&paint->uses);
        if ((in_use && !even_in_use) || !batch_can_scan(batch, paint))
            continue;
        batch_add(batch, paint, REDZONE_SCAN);
        paint->exposed = in_use;
        if (!in_use)
            paint->clean_since = journal_count(SECTION_LAUNCHES) + 1;
    }
    return walked;
}

/* It waits for the first batch, so that launches do not pile up on a stream that is held up. */
bool sweep_some(struct batch *batch, struct scan_queue *queue, size_t batches_before)
{
    collect(batch, queue, LONGEST_WALK, false);
    bool more = batch_is_full(batch) && queue->first && queue->first->exposed;
    if (!more || batches_before % BATCHES_PER_WAIT == 0)
        return batch_submit_and_wait(batch) && more;
    batch_submit(batch);
    return true;
}

void sweep_all(struct batch *batch, struct scan_queue *queue)
{
    const struct paint *paint;
    size_t left, walked = 1;
    DL_COUNT(queue->first, paint, left);
    for (size_t batches = 1; left && walked; left -= walked, batches++) {
        walked = collect(batch, queue, left, true);
        if (batches % BATCHES_PER_WAIT)
            batch_submit(batch);
        else
            batch_submit_and_wait(batch);
    }
    sweep_finish(batch);
}

void sweep_finish(struct batch *batch)
{
    batch_submit(batch);
    struct fence last = {batch->stream, batch->stream->tick};
    lock_drop(&main_lock);
    waits_for(last, THOROUGH_WAIT);
    lock_take(&main_lock);
}

uint64_t sweep_grant(struct sweep_allowance *allowance, uint64_t now)
{
    if (allowance->sweeps >= PROMPT_SWEEPS && now < allowance->granted + SWEEP_INTERVAL)
        return now;
    allowance->sweeps++;
    if (now > allowance->granted)
        allowance->credit +=
            allowance->granted ? (int64_t)((now - allowance->granted) / TIME_SHARE) : MOST_CREDIT;
    if (allowance->credit > MOST_CREDIT)
        allowance->credit = MOST_CREDIT;
    allowance->granted = now;
    return allowance->credit > 0 ? now + (uint64_t)allowance->credit : now;
}

void sweep_charge(struct sweep_allowance *allowance, uint64_t spent)
{
    allowance->credit -= (int64_t)spent;
}
