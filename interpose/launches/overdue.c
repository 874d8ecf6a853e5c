#include "interpose/launches/overdue.h"

#include "interpose/journal/journal.h"
#include "interpose/timeline/order.h"

enum {
    LEAST_BETWEEN_SWEEPS = 64
};

static struct journal_launch *record_of(uint32_t id) REQUIRES(main_lock)
{
    return journal_record(SECTION_OVERDUE, id);
}

static void *bytes_at(uint64_t position) REQUIRES(main_lock)
{
    return journal_record(SECTION_OVERDUE_BYTES, (uint32_t)position + 1);
}

bool overdue_is_unfinished(const struct journal_launch *launch)
{
    return launch->tick ? !order_passed((struct fence){streams_at(launch->stream - 1U), launch->tick})
                        : !(launch->flags & LAUNCH_REFUSED);
}

/* Drops what has finished. A kill in the middle leaves some records twice, and none missing. */
static uint32_t sweep(void) REQUIRES(main_lock)
{
    uint32_t left = 0;
    uint64_t bytes_left = 0;
    for (uint32_t id = 1; id <= journal_count(SECTION_OVERDUE); id++) {
        struct journal_launch launch = *record_of(id);
        if (!overdue_is_unfinished(&launch))
            continue;
        if (++left != id) {
            memmove(bytes_at(bytes_left), bytes_at(launch.bytes), launch.size);
            launch.bytes = bytes_left;
            journal_commit(record_of(left), &launch, sizeof launch);
        }
        bytes_left = launch.bytes + launch.size;
    }
    journal_set_count(SECTION_OVERDUE, left);
    journal_set_count(SECTION_OVERDUE_BYTES, bytes_left);
    return left;
}

static void note_loss(const struct journal_launch *launch) REQUIRES(main_lock)
{
    struct journal_stream *stream = journal_record(SECTION_STREAMS, launch->stream);
    if (!launch->tick)
        return;
    if (stream->last_lost <= stream->done || launch->tick < stream->first_lost)
        stream->first_lost = launch->tick;
    if (launch->tick > stream->last_lost)
        stream->last_lost = launch->tick;
}

/* When there is no room the newer launch is lost, since a stream's oldest are the likeliest to be running. */
RARE static void add(struct journal_launch launch) REQUIRES(main_lock)
{
    static uint32_t until_sweep GUARDED_BY(main_lock);
    const void *bytes = journal_ring_record(SECTION_LAUNCH_BYTES, launch.bytes);
    if (!until_sweep--)
        until_sweep = LEAST_BETWEEN_SWEEPS + sweep();
    launch.bytes = journal_count(SECTION_OVERDUE_BYTES);
    if (!journal_append(SECTION_OVERDUE_BYTES, bytes, launch.size) ||
        !journal_append(SECTION_OVERDUE, &launch, 1))
        note_loss(&launch);
}

void overdue_consider(const struct journal_launch *launch)
{
    if (overdue_is_unfinished(launch))
        add(*launch);
}

void overdue_complete(const struct journal_launch *launch)
{
    uint32_t id = (uint32_t)journal_count(SECTION_OVERDUE);
    while (id && record_of(id)->number != launch->number)
        id--;
    if (!id) {
        note_loss(launch);
        return;
    }
    record_of(id)->flags = launch->flags;
    record_of(id)->tick = launch->tick;
}

const void *overdue_bytes(const struct journal_launch *launch)
{
    uintptr_t index = ((uintptr_t)launch - (uintptr_t)record_of(1)) / sizeof *launch;
    return index < journal_count(SECTION_OVERDUE) ? bytes_at(launch->bytes) : NULL;
}
