/* An asynchronous copy reads pinned memory only when its turn comes. A watch keeps the bytes that it was
 * given, to see whether the host changes them while the copy is still queued. */
#pragma once

#include "interpose/shared/journal/format.h"
#include "interpose/stacks/sites.h"
#include "interpose/timeline/streams.h"

/* From the job's own call, for a copy that the stream has just taken. */
void watches_add(const struct journal_launch *copy, struct journal_copy ranges, struct stream *stream,
                 struct site *site) EXCLUDES(main_lock);
/* Compares those that overlap the range, and reports any change. */
void watches_check(uint64_t address, uint64_t length) EXCLUDES(main_lock);
/* Before a wait, which would end them, and now and then for a job that does not wait. */
void watches_check_all(void) EXCLUDES(main_lock);
