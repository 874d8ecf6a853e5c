/* Streams, the events between them, and their capture into graphs. */
#pragma once

#include "tests/sim/graph.h"

struct capture {
    uint64_t id, thread;
    CUstreamCaptureMode mode;
    bool invalid, owns_graph;
    struct graph *graph;
    struct stream *origin;
    struct capture *next;
};

struct stream {
    struct handle handle;
    struct context *context;
    uint64_t id, thread; /* `thread` is set for a per-thread stream */
    unsigned flags;
    int priority;
    struct task *last;
    struct capture *capture;
    struct nodes frontier; /* what the next captured node follows */
    struct stream *prev, *next;
};

struct event {
    struct handle handle;
    struct context *context;
    unsigned flags;
    struct task *task;
    uint64_t capture; /* the id of the capture that last recorded it, or 0 */
    struct nodes frontier;
    struct event *prev, *next;
};

struct stream *stream_create(struct context *context, unsigned flags);
void stream_destroy(struct stream *stream);
/* Resolves the special handles too. */
CUresult stream_find(CUstream handle, struct stream **found);
/* The same, but fails as a call that queues work does when a capture forbids it. */
CUresult stream_find_for_work(CUstream handle, struct stream **found);
/* Queues the work, or makes it a node of the stream's capture. */
CUresult stream_submit(struct stream *stream, struct work work);
/* Queues the work behind `earlier` too, which may be NULL. It becomes the stream's `last`. */
void stream_enqueue(struct stream *stream, struct work work, struct task *earlier);
CUresult stream_wait(struct stream *stream);

void event_destroy(struct event *event);
/* Does nothing if the handle is not an event. */
void event_record_task(CUevent handle, struct task *task);

/* Each check invalidates the captures that the call offends. */
CUresult capture_check_unsafe_call(void);
CUresult capture_check_context_wait(const struct context *context);
CUresult capture_check_legacy_use(const struct stream *stream);
/* Invalidates the capture and gives back `error`. */
CUresult capture_invalidate(struct capture *capture, CUresult error);
/* NULL once it has ended. */
struct capture *capture_find(uint64_t id);
void capture_add(struct stream *stream, struct node *node);
/* For a stream that is about to be destroyed. */
void capture_abandon(struct stream *stream);
