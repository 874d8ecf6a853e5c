/* An event of ours follows each launch, and a poll asks the driver how far those have come. An event costs
 * the GPU nothing, but unlike a progress mark it cannot be read once the driver knows of a fault. */
#pragma once

#include "interpose/timeline/streams.h"

/* An event that has its place in a stream's order, and that the driver has yet to be given. */
struct pending_event {
    struct event_ring *ring; /* NULL if the stream can have none */
    struct polled_event *event;
    struct stream *stream;
};

/* For the launch that has just taken this tick. Follow it with polls_place, from the job's own call. */
struct pending_event polls_plan(struct fence fence, struct predecessors predecessors) REQUIRES(main_lock);
CUresult polls_place(struct pending_event pending) BLOCKS;
/* Whether the driver has been given each event that is planned for the stream. */
bool polls_are_placed(const struct stream *stream) REQUIRES(main_lock);

struct poll {
    bool pending;    /* some event has not finished */
    uint64_t placed; /* how many events there have ever been */
    CUresult fault;
};
enum poll_kind {
    POLL_ALL,
    POLL_UNLESS_MOVING /* for a caller that only has to see where a stream stops */
};
/* Brings each stream's `done` up to date. It waits for no work, but the driver may hold it up. */
struct poll polls_take(enum poll_kind kind) MAY_DROP(main_lock);

/* Whether the last poll is new enough to see a stream stop. */
bool polls_are_recent(void) REQUIRES(main_lock);
/* Whether a poll came after the GPU had stopped, given a steady time by which the driver knew of the fault.
 */
bool polls_saw_the_stop(uint64_t noticed, bool is_page_fault) REQUIRES(main_lock);
/* After a fault: the newest tick whose launch may have begun. With `by_marks_alone` it does not count on a
 * poll having seen where the stream stopped. 0 means just the first unfinished launch. */
uint64_t polls_last_begun(const struct stream *stream, bool by_marks_alone) REQUIRES(main_lock);
