/* Filling fresh memory, so that a read of it shows. */
#pragma once

#include "interpose/heap/types.h"

/* For the new buffer of this slot, on `worker`, inside a context scope. */
void fill_buffer(struct slot *slot, const struct heap_request *request, struct stream *worker)
    EXCLUDES(main_lock);
