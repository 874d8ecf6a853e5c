/* The job's streams, and one of our own in each context.
 *
 * Work takes the next tick of its stream after the driver has accepted it. A mark then has the stream write
 * that tick to pinned memory, so a tick that shows there vouches for all work with a tick up to it, whichever
 * thread gave it. Records are never freed; one that is used again keeps counting, so old fences stay true. */
#pragma once

#include "interpose/devices/contexts.h"
#include "interpose/shared/hash.h"

enum {
    STREAM_LIMIT = 4096,
    CLOCK_ENTRIES = 16
};

/* A point in a stream. All zero has always been passed. */
struct fence {
    struct stream *stream;
    uint64_t tick;
};

/* Points in other streams that are known to come earlier. Forgetting one is always safe. */
struct vector_clock {
    size_t count;
    struct fence seen[CLOCK_ENTRIES];
};

struct stream {
    struct {
        CUstream handle;    /* CU_STREAM_LEGACY and CU_STREAM_PER_THREAD are spelled out */
        CUcontext context;  /* only for those two */
        const void *thread; /* only for the second */
    } key;
    uint32_t id;
    struct context *context;
    bool blocking, ours;

    /* Locked. */
    bool retired;
    bool waited; /* it has waited for another stream since its last mark */
    uint64_t tick, marked, done;
    uint64_t overdue; /* a wait for this tick ran out */
    unsigned submitting;
    struct vector_clock clock;
    UT_hash_handle hh;
};

enum stream_state {
    STREAM_RUNS,
    STREAM_CAPTURES,
    STREAM_UNTRACKED
};

/* The stream that the job means by `handle`. Sets *stream unless it is untracked. */
enum stream_state streams_find(CUstream handle, bool per_thread, struct stream **stream);
/* Ours; NULL if it cannot be had. */
struct stream *streams_internal(struct context *context);
/* Locked. */
size_t streams_count(void);
struct stream *streams_at(size_t index);

/* Before the driver destroys it. */
void streams_retire(CUstream handle, uint32_t site);
/* The handle is a new stream's. */
void streams_created(CUstream handle);
/* Locked. Where the stream with this handle was destroyed, or 0. */
uint32_t streams_destroyed_site(CUstream handle);
/* Locked. The context of the last stream with this handle, if that context was destroyed. */
const struct context *streams_destroyed_context(CUstream handle);
/* All its work has ended with it. */
void streams_forget_context(const struct context *context);
