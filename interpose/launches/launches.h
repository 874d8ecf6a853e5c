/* The ring of recent work: kernels, copies and graph launches. */
#pragma once

#include "interpose/shared/journal/format.h"
#include "interpose/timeline/streams.h"

/* Records a launch before the driver sees it, and fills in the time, thread, stream and number. */
void launches_begin(struct journal_launch *launch, const void *bytes, struct stream *stream)
    REQUIRES(main_lock);
/* Completes the record once the driver has answered. The fence is zero if it refused. */
struct fence launches_end(struct journal_launch *launch, struct stream *stream, bool accepted)
    REQUIRES(main_lock);

/* These give NULL once the history has come round. */
const struct journal_launch *launches_at(uint64_t number) REQUIRES(main_lock);
const void *launches_bytes(const struct journal_launch *launch) REQUIRES(main_lock);
/* Whether any word of these parameters points into the buffer, or just past it. */
bool launches_refers_to(const void *bytes, size_t size, const struct journal_buffer *buffer);

/* The newest copy or memset of the last few launches that writes any of these bytes. False unless it is a
 * copy of them all, on this stream. */
bool launches_last_copy(const struct stream *stream, uint64_t address, size_t size, struct journal_copy *copy)
    REQUIRES(main_lock);

/* Copies a launch to where the ring cannot overwrite it, as part of this evidence. */
uint32_t launches_keep(struct journal_evidence *evidence, struct journal_launch launch, const void *bytes)
    REQUIRES(main_lock);
/* Adds a buffer of a private pool to the launch that was kept last, given the id that this returned. */
void launches_keep_buffer(uint32_t kept, const struct journal_buffer *buffer) REQUIRES(main_lock);
/* The newest kernel in this range of numbers that was given the buffer while the address was its own. */
const struct journal_launch *launches_last_reference(const struct journal_buffer *buffer, uint64_t since,
                                                     uint64_t before) REQUIRES(main_lock);
/* Counts all those from `since` on, and keeps the last few. */
void launches_keep_references(struct journal_evidence *evidence, const struct journal_buffer *buffer,
                              uint64_t since) REQUIRES(main_lock);

enum current_launches {
    CURRENT_FIRST, /* the first unfinished launch of each stream */
    CURRENT_BEGUN  /* after a fault: also those behind it that may have begun */
};
/* Visits them stream by stream, oldest first. If one is lost, the evidence is marked as incomplete. */
void launches_each_current(struct journal_evidence *evidence, enum current_launches which,
                           void (*visit)(struct journal_evidence *, const struct journal_launch *))
    REQUIRES(main_lock);
