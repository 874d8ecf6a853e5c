/* The job's streams, and an internal one in each context for our own work.
 *
 * Work takes the next tick of its stream after the driver has accepted it. A progress mark or an event for
 * that tick is placed later still, so once it shows, all work up to the tick has
 * finished, whichever thread submitted it. Records are never freed; one that is used again keeps counting, so
 * old fences stay true. */
#pragma once

#include "interpose/devices/contexts.h"
#include "interpose/shared/hash.h"

enum {
    STREAM_LIMIT = 4096,
    VECTOR_CLOCK_ENTRIES = 16
};

/* A point in a stream. The zero fence has always been passed. */
struct fence {
    struct stream *stream;
    uint64_t tick;
};

/* Points in other streams that are known to come earlier. Forgetting one is always safe. */
struct vector_clock {
    size_t count;
    struct fence seen[VECTOR_CLOCK_ENTRIES];
};

/* Ticks of its own stream that must have finished for a launch to begin. */
struct predecessors {
    uint64_t marked; /* a progress mark shows this one */
    uint64_t polled; /* and an event this one */
};

/* What tells one of the job's streams from all others. */
struct stream_key {
    CUstream handle;    /* CU_STREAM_LEGACY and CU_STREAM_PER_THREAD are spelled out */
    CUcontext context;  /* only for those two */
    const void *thread; /* only for the second */
};

struct stream {
    struct stream_key key;
    uint32_t id;
    struct context *context;
    bool blocking, internal;

    bool destroyed GUARDED_BY(main_lock);
    bool waited GUARDED_BY(main_lock);   /* it has waited for another stream since its last mark or event */
    uint64_t tick GUARDED_BY(main_lock); /* the newest; frees and our own work take ticks too */
    uint64_t launched GUARDED_BY(main_lock);   /* the tick of the job's newest work */
    uint64_t host_work GUARDED_BY(main_lock);  /* that of order_add_host_work's newest */
    uint64_t marked GUARDED_BY(main_lock);     /* the newest tick that a progress mark will write */
    uint64_t polled GUARDED_BY(main_lock);     /* the newest tick whose event is pending, or 0 */
    uint64_t done GUARDED_BY(main_lock);       /* all work up to this tick has finished */
    uint64_t overdue GUARDED_BY(main_lock);    /* a wait for this tick ran out */
    unsigned submitting GUARDED_BY(main_lock); /* threads that are inside a launch on it */
    unsigned queries GUARDED_BY(main_lock);    /* threads of ours that are asking the driver about it */
    unsigned until_mark GUARDED_BY(main_lock); /* launches that may yet go without a progress mark */
    struct predecessors predecessors GUARDED_BY(main_lock); /* of its newest launch */
    struct event_ring *ring GUARDED_BY(main_lock);
    struct vector_clock clock GUARDED_BY(main_lock);
    UT_hash_handle hh;
};

enum stream_state {
    STREAM_RUNS,
    STREAM_CAPTURES,
    STREAM_UNTRACKED
};

/* What the job means by `handle` on this thread. False if that needs a context, and none is current. */
bool streams_key(CUstream handle, bool per_thread, struct stream_key *key) EXCLUDES(main_lock);
/* The stream that the job means by `handle`. Sets *stream unless it is untracked. */
enum stream_state streams_find(CUstream handle, bool per_thread, struct stream **stream) EXCLUDES(main_lock);
/* The same if it is known already, and runs; else NULL. Gives a count of streams_ended at which it lived. */
struct stream *streams_running(CUstream handle, uint64_t *ended_before) EXCLUDES(main_lock);
/* A created stream that has been used; NULL for any other. This does not ask the driver. */
struct stream *streams_known(CUstream handle) EXCLUDES(main_lock);
/* The driver's id of the capture that the stream is in, or 0. */
uint64_t streams_capture_id(const struct stream *stream) EXCLUDES(main_lock);
/* The internal stream of the context's owner; NULL if it cannot be made. */
struct stream *streams_internal(struct context *context);
/* How many streams have ended so far. */
uint64_t streams_ended(void);
size_t streams_count(void) REQUIRES(main_lock);
struct stream *streams_at(size_t index) REQUIRES(main_lock);

/* The driver has given this handle to a new stream. */
void streams_created(CUstream handle) EXCLUDES(main_lock);
/* The job is about to destroy the stream. */
void streams_destroy(CUstream handle, uint32_t site) EXCLUDES(main_lock);
/* The job is about to destroy this green context. */
void streams_mark_ends(struct context *context) EXCLUDES(main_lock);
/* The context has ended, and with it its streams and their captures. So has their work, unless it is a green
 * one (driver 580). */
void streams_forget_context(const struct context *context) EXCLUDES(main_lock);

/* Where the stream with this handle was destroyed, or 0. */
uint32_t streams_destroyed_site(CUstream handle) REQUIRES(main_lock);
/* The context of the last stream with this handle, if that context was destroyed. */
const struct context *streams_destroyed_context(CUstream handle) REQUIRES(main_lock);
