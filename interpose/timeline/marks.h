/* Progress marks: a stream writes its tick to pinned memory, which stays readable after a fault. */
#pragma once

#include "interpose/timeline/streams.h"

/* Gives the context its marks, or notes that it cannot have any. False if it is closing. */
bool marks_prepare(struct context *context);
/* Locked. For a stream record that is new, or used again. */
void marks_reset(const struct stream *stream);
/* Only for our own streams, or from the job's call on that stream, outside a capture. */
void marks_place(struct fence fence);

/* The same in two steps, for a caller that has the lock anyway. The first is Locked. */
struct pending_mark {
    struct fence fence;
    uint64_t marked_before;
};
struct pending_mark marks_promise(struct fence fence);
void marks_keep(struct pending_mark mark);

/* Locked. Brings stream->done up to date. */
void marks_read(struct stream *stream);

struct marks_survey {
    bool pending; /* some marked work of the job has not finished */
    bool moved;   /* some has, since the last survey */
};
/* Locked. Copies every stream's progress into the journal. */
struct marks_survey marks_survey(void);
/* Locked. Whether marked work is unfinished in this context. */
bool marks_pending(const struct context *context);
