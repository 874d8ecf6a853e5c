#include "interpose/timeline/polls.h"

#include <stdatomic.h>

#include "interpose/base/metadata.h"
#include "interpose/base/numbers.h"
#include "interpose/base/time.h"
#include "interpose/journal/journal.h"
#include "interpose/timeline/marks.h"
#include "interpose/timeline/order.h"

enum {
    RING_EVENTS = 2048, /* a stream queues about 1,020 launches before the driver holds the job back */
    MOST_RINGS = 64
};

/* How long queries go on answering after the GPU has stopped. The least seen was 45 ms for an unmapped
 * address, and 2 ms for an error that a multiprocessor raises itself (H100, driver 580). */
#define NOTICE_OF_PAGE_FAULT (20 * MILLISECOND)
#define NOTICE_OF_OTHERS (2 * MILLISECOND)

struct polled_event {
    CUevent handle; /* NULL if it is yet to be made */
    uint64_t tick;
    struct predecessors predecessors;
    /* Until it is recorded, a query would answer for its last use. */
    _Atomic enum {
        EVENT_PLANNED,
        EVENT_RECORDED,
        EVENT_REFUSED
    } state;
};

/* The events of one stream, in order of tick. Only the thread that polls retires any, so it reads those from
 * `oldest` on without the lock. */
struct event_ring {
    struct context *context;
    struct stream *stream GUARDED_BY(main_lock);
    uint64_t oldest GUARDED_BY(main_lock), next GUARDED_BY(main_lock);
    uint64_t placed GUARDED_BY(main_lock); /* no event before this one is still planned */
    atomic_bool broken;
    /* The handles of events before `collected`. The newest is used first, since the driver still has it in
     * cache. */
    uint64_t collected GUARDED_BY(main_lock);
    size_t spare_count GUARDED_BY(main_lock);
    CUevent spares[RING_EVENTS] GUARDED_BY(main_lock);
    struct polled_event events[RING_EVENTS];

    /* The polling thread's. */
    uint64_t last_done;                 /* the stream's progress after the last poll */
    uint64_t stalled_at, stalled_since; /* the first unfinished event, and since when */
};

static struct event_ring *rings[MOST_RINGS] GUARDED_BY(main_lock);
static size_t ring_count GUARDED_BY(main_lock);

/* One thread polls at a time. */
static struct timing {
    uint64_t began;       /* 0 for no poll */
    uint64_t stall;       /* the longest that a stream had then been seen to stand at one event */
    struct fence stalled; /* that event */
    bool missed;          /* a stream, because its context was closing */
} current GUARDED_BY(main_lock), answered GUARDED_BY(main_lock);
static uint64_t last_began GUARDED_BY(main_lock);
static CUresult fault GUARDED_BY(main_lock); /* the poll that meets one stays current */

static struct polled_event *event_at(struct event_ring *ring, uint64_t index)
{
    return &ring->events[index % RING_EVENTS];
}

/* While there is room for more rings, a stream that lives keeps its own. */
static bool is_spare(const struct event_ring *ring, const struct context *context) REQUIRES(main_lock)
{
    bool wanted = ring->stream->ring == ring && !ring->stream->destroyed && ring_count < MOST_RINGS;
    return ring->oldest == ring->next && (ring->context == context || ring->context->state == CONTEXT_GONE) &&
           !wanted;
}

RARE static struct event_ring *attach(struct stream *stream) REQUIRES(main_lock)
{
    size_t index = 0;
    while (index < ring_count && !is_spare(rings[index], stream->context))
        index++;
    if (index == MOST_RINGS ||
        (index == ring_count && !(rings[index] = metadata_alloc_lasting(sizeof **rings))))
        return NULL;
    struct event_ring *ring = rings[index];
    ring_count += index == ring_count;
    if (ring->stream && ring->stream->ring == ring)
        ring->stream->ring = NULL;
    if (ring->context != stream->context) { /* its events have ended with their context */
        ring->collected = ring->next;
        ring->spare_count = 0;
    }
    ring->context = stream->context;
    ring->stream = stream;
    return stream->ring = ring;
}

OFTEN static void collect_handles(struct event_ring *ring) REQUIRES(main_lock)
{
    for (; ring->collected < ring->oldest; ring->collected++)
        if (event_at(ring, ring->collected)->handle)
            ring->spares[ring->spare_count++] = event_at(ring, ring->collected)->handle;
}

/* A green context's work outlasts it, and its events would not. */
struct pending_event polls_plan(struct fence fence, struct predecessors predecessors)
{
    struct stream *stream = fence.stream;
    struct event_ring *ring = stream->ring;
    if (!ring && stream->context->owner == stream->context)
        ring = attach(stream);
    if (UNLIKELY(!ring || ring->broken || ring->next - ring->oldest == RING_EVENTS))
        return (struct pending_event){0};
    if (UNLIKELY(ring->collected < ring->oldest))
        collect_handles(ring);
    struct polled_event *event = event_at(ring, ring->next++);
    event->handle = LIKELY(ring->spare_count) ? ring->spares[--ring->spare_count] : NULL;
    event->tick = stream->polled = fence.tick;
    event->predecessors = predecessors;
    atomic_store_explicit(&event->state, EVENT_PLANNED, memory_order_relaxed);
    arch_prefetch_to_write(event_at(ring, ring->next + 1));
    return (struct pending_event){ring, event, stream};
}

RARE static CUresult create(struct context *context, CUevent *handle) BLOCKS
{
    struct context_scope scope;
    if (!contexts_enter(context, &scope))
        return CUDA_ERROR_INVALID_CONTEXT;
    CUresult result = driver.cuEventCreate(handle, CU_EVENT_DISABLE_TIMING);
    contexts_leave(&scope);
    return result;
}

CUresult polls_place(struct pending_event pending)
{
    struct polled_event *event = pending.event;
    CUresult result = event->handle ? CUDA_SUCCESS : create(pending.ring->context, &event->handle);
    if (result == CUDA_SUCCESS)
        result = driver.cuEventRecord(event->handle, pending.stream->key.handle);
    if (UNLIKELY(result != CUDA_SUCCESS))
        pending.ring->broken = true;
    atomic_store_explicit(&event->state, result == CUDA_SUCCESS ? EVENT_RECORDED : EVENT_REFUSED,
                          memory_order_release);
    return result;
}

static bool all_are_placed(struct event_ring *ring) REQUIRES(main_lock)
{
    uint64_t placed = at_least(ring->placed, ring->oldest);
    while (placed < ring->next && event_at(ring, placed)->state != EVENT_PLANNED)
        placed++;
    return (ring->placed = placed) == ring->next;
}

bool polls_are_placed(const struct stream *stream)
{
    return !stream->ring || all_are_placed(stream->ring);
}

/* The job's thread has the events in its cache, so few are read. A progress mark has taken the place of an
 * event that the driver refused. */
static void retire(struct event_ring *ring) REQUIRES(main_lock)
{
    all_are_placed(ring);
    for (uint64_t end = ring->placed; ring->oldest < end;) {
        uint64_t middle = ring->oldest + (end - ring->oldest) / 2;
        if (event_at(ring, middle)->tick <= ring->stream->done)
            ring->oldest = middle + 1;
        else
            end = middle;
    }
    for (; ring->oldest != ring->next; ring->oldest++) {
        const struct polled_event *event = event_at(ring, ring->oldest);
        if (ring->oldest == ring->placed ||
            (event->state == EVENT_RECORDED && !order_passed((struct fence){ring->stream, event->tick})))
            return;
    }
    if (ring->stream->ring == ring)
        ring->stream->polled = 0;
}

/* Narrows the range to the first unfinished event. A job that is bound by the CPU has finished nearly all, so
 * the newest is asked first. */
static CUresult bisect(struct event_ring *ring, uint64_t *first, uint64_t end) BLOCKS
{
    for (uint64_t asked = end - 1; *first < end; asked = *first + (end - *first) / 2) {
        const struct polled_event *event = event_at(ring, asked);
        CUresult result =
            event->state == EVENT_RECORDED ? driver.cuEventQuery(event->handle) : CUDA_ERROR_NOT_READY;
        if (result == CUDA_SUCCESS)
            *first = asked + 1;
        else if (result == CUDA_ERROR_NOT_READY)
            end = asked;
        else
            return result;
    }
    return CUDA_SUCCESS;
}

/* What its events would have shown is lost, and later launches get progress marks. */
RARE static void give_up(struct event_ring *ring) REQUIRES(main_lock)
{
    ring->broken = true;
    ring->stream->polled = 0;
    if (all_are_placed(ring))
        ring->oldest = ring->next;
    journal->marks_missing = true;
}

static void poll_ring(struct event_ring *ring) MAY_DROP(main_lock)
{
    struct context_scope scope;
    uint64_t first = ring->oldest, end = ring->next;
    lock_drop(&main_lock);
    bool entered = contexts_enter(ring->context, &scope);
    CUresult result = entered ? bisect(ring, &first, end) : CUDA_SUCCESS;
    if (entered)
        contexts_leave(&scope);
    lock_take(&main_lock);
    if (first > ring->oldest)
        order_complete((struct fence){ring->stream, event_at(ring, first - 1)->tick});
    retire(ring);
    current.missed |= !entered;
    if (driver_error_is_sticky(result))
        fault = result;
    else if (result != CUDA_SUCCESS)
        give_up(ring);
    if (ring->oldest == ring->next)
        return;
    if (ring->stalled_at != ring->oldest + 1) {
        ring->stalled_at = ring->oldest + 1;
        ring->stalled_since = time_steady();
    }
    if (current.began > ring->stalled_since + current.stall) {
        current.stall = current.began - ring->stalled_since;
        current.stalled = (struct fence){ring->stream, event_at(ring, ring->oldest)->tick};
    }
}

/* Whether each busy stream's progress marks have moved since the last poll. */
static bool all_are_moving(void) REQUIRES(main_lock)
{
    bool moving = true;
    for (size_t i = 0; i < ring_count; i++) {
        struct event_ring *ring = rings[i];
        if (ring->oldest == ring->next || ring->context->state == CONTEXT_GONE)
            continue;
        marks_read(ring->stream);
        moving &= ring->stream->done > ring->last_done;
    }
    return moving;
}

/* A query takes a lock of the driver's, and so holds up the job's launches. Streams that are moving had not
 * stopped by the last poll, so they can wait for the next. */
struct poll polls_take(enum poll_kind kind)
{
    if (current.began)
        return (struct poll){.pending = true, .fault = fault};
    struct poll poll = {0};
    last_began = current.began = time_steady();
    bool by_marks = kind == POLL_UNLESS_MOVING && all_are_moving();
    for (size_t i = 0; i < ring_count && !fault; i++) {
        struct event_ring *ring = rings[i];
        if (ring->context->state == CONTEXT_GONE || by_marks)
            retire(ring);
        else if (ring->oldest != ring->next)
            poll_ring(ring);
        ring->last_done = ring->stream->done;
        poll.pending |= ring->oldest != ring->next;
        poll.placed += ring->next;
    }
    poll.fault = fault;
    if (!fault && !current.missed && !(by_marks && poll.pending))
        answered = current;
    if (!fault)
        current = (struct timing){0};
    return poll;
}

bool polls_are_recent(void)
{
    return time_steady() - last_began <= NOTICE_OF_OTHERS / 2;
}

/* The poll that met the fault proves nothing, since its thread may have been held up while the GPU went on.
 * In case another driver gives less notice, a stream must also have stood still, and its marks must agree. */
bool polls_saw_the_stop(uint64_t noticed, bool is_page_fault)
{
    uint64_t notice = is_page_fault ? NOTICE_OF_PAGE_FAULT : NOTICE_OF_OTHERS;
    return noticed - answered.began <= notice / 2 && answered.stall >= notice / 4 &&
           !order_passed(answered.stalled);
}

uint64_t polls_last_begun(const struct stream *stream, bool by_marks_alone)
{
    if (stream->polled <= stream->done)
        return 0;
    uint64_t last = UINT64_MAX;
    for (uint64_t index = stream->ring->next; index > stream->ring->oldest; index--) {
        const struct polled_event *event = event_at(stream->ring, index - 1);
        if (event->predecessors.marked <= stream->done &&
            (by_marks_alone || event->predecessors.polled <= stream->done))
            break;
        last = event->tick - 1;
    }
    return last;
}
