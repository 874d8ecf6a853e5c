/* The newest work on each of a few streams that was given a pointer into one buffer. */
#pragma once

#include "interpose/timeline/streams.h"

enum {
    USES_MOST_STREAMS = 4
};

struct use {
    struct fence fence;
    bool certain; /* the pointer was an argument, not just a word inside a large struct */
};

struct uses {
    struct use by_stream[USES_MOST_STREAMS]; /* the empty ones come last */
};

/* With more streams at work than there are entries, one is lost, which can only hide a bug. */
void uses_add(struct uses *uses, struct use use) REQUIRES(main_lock);
void uses_clear(struct uses *uses) REQUIRES(main_lock);
bool uses_are_all_on(const struct uses *uses, const struct stream *stream) REQUIRES(main_lock);
bool uses_are_finished(const struct uses *uses) REQUIRES(main_lock);
