/* The guarded heap, as the rest of the library sees it. None of this is locked, unless it says so. */
#pragma once

#include "interpose/heap/pools.h"
#include "interpose/shared/journal/format.h"
#include "interpose/stacks/sites.h"
#include "interpose/timeline/streams.h"

/* allocate.c */

/* With a stream, the memory is ready in that stream's order; without one, at once. */
CUresult heap_allocate(struct pool *pool, struct context *context, struct stream *stream, uint64_t size,
                       struct site *site, CUdeviceptr *address);

/* release.c */

/* The buffer whose slot holds the address: live if record->died is 0. */
struct heap_answer {
    struct journal_buffer record;
    uint64_t padding;
    bool excused; /* a suppression allows its use after the free */
    CUmemoryPool pool;
};
/* Locked. */
bool heap_find(uint64_t address, struct heap_answer *answer);
/* Frees a live buffer in the stream's order. False if there is none at the address. */
bool heap_free_ordered(uint64_t address, struct stream *stream, uint32_t site);
/* The same for cuMemFree, which waits for the device unless the buffer came from a pool. */
bool heap_free_now(uint64_t address, uint32_t site, CUresult *result);
/* The context has finished all that it had at steady time `idle_at`: frees that could not wait for it can go
 * on. */
void heap_unpark(struct context *context, uint64_t idle_at);
/* Its memory ends with it. */
void heap_forget_context(struct context *context);
/* Locked. */
void heap_each_live(void (*visit)(const struct journal_buffer *record, void *data), void *data);

/* uses.c */

enum {
    HEAP_MOST_NAMES = 512
};

/* The words of one launch that point into the heap. */
struct pointer_arguments {
    size_t count;
    uint64_t addresses[HEAP_MOST_NAMES];
    bool certain[HEAP_MOST_NAMES]; /* an argument, not just a word inside a large struct */
    bool stale;                    /* a certain one points into a freed buffer that is not yet trapped */
    bool armed;                    /* or into one that is trapped, but still mapped */
};

/* Locked. A parameter of unknown layout has `count` 0. */
void heap_names_read(struct pointer_arguments *names, const void *bytes, size_t size,
                     const struct journal_parameter *layout, size_t count);
/* Locked. */
void heap_names_used(const struct pointer_arguments *names, struct fence fence);
/* Before the launch: traps the freed buffers that it names. */
void heap_names_trap(const struct pointer_arguments *names, struct stream *stream);
/* Locked. A graph's node names the address. Returns the buffer's id, for heap_graph_drops, or 0 if it is not
 * live. */
uint64_t heap_graph_holds(uint64_t address);
void heap_graph_drops(uint64_t address, uint64_t id);
/* Before a graph runs. */
void heap_graph_launches(const struct device *device);

/* sweep.c */

/* Scans, in stream order, the buffers that launch `number` has just named. */
void heap_scan_names(const struct pointer_arguments *names, struct stream *stream, uint64_t number);
/* After a synchronisation: scans what most needs it, within the time budget. */
void heap_sweep(struct context *context);
/* Every freed buffer that its stream has finished with. */
void heap_sweep_freed(struct context *context);
void heap_sweep_all(struct context *context);
/* Every painted cell of the slab that holds the address, if a slab does. */
void heap_sweep_slab(struct context *context, uint64_t address);
/* Locked. Where that slab starts; 0 if there is none. */
uint64_t heap_slab_at(uint64_t address);

/* trim.c */

/* For our thread: gives back what has long been idle, or is more than the job has needed. */
void heap_trim_idle(void);
/* Giving back cuMemAlloc memory waits for the device, so it is done where the job has just waited itself. */
void heap_trim_waited(const struct device *device);
/* Gives back all cached memory of the pool, or with NULL of every pool. With `wait`, first waits for pending
 * frees and ends the quarantine. Returns whether there was any. */
bool heap_trim(const struct pool *pool, bool wait);
/* What cuMemGetInfo should count as free. */
uint64_t heap_idle_bytes(const struct device *device);
