/* Allocations and frees that the native allocator is yet to be told of.
 *
 * It only keeps books, since the heap gives the memory. So its calls are made in batches, mostly by another
 * thread (bookkeeper.h). They are made in the job's order, and before any other call that could show the
 * books or depend on them.
 *
 * A late call must not fail, and nobody must be listening for it. So calls wait only while the allocator has
 * needed no new segment for a while, and never under a memory fraction, a profiler or a private pool. */
#pragma once

#include "interpose/frontends/pytorch/native.h"

/* Makes a tensor whose block comes later, and returns its address. Otherwise it returns 0, and sets *made if
 * the tensor has its memory already. */
uint64_t backlog_allocate(const struct tensor_request *request, struct tensor **made) EXCLUDES(main_lock);
/* Frees the tensor as frees_at does, and its block now or later. */
void backlog_free(uint64_t address, const struct site *site) BLOCKS;
/* Makes the calls that wait. The allocator's exceptions pass through. */
void backlog_settle(void) BLOCKS;

/* The same, and none waits again: until as many resumes as pauses, or ever. */
void backlog_pause(void) BLOCKS;
void backlog_resume(void);
void backlog_stop(void) BLOCKS;

/* The allocator has served an allocation at once; it has asked for more memory. */
void backlog_note_allocation(void *self, const struct device *device) BLOCKS;
void backlog_note_growth(void);
