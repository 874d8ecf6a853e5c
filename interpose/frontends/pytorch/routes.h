/* Which of PyTorch's private pools an allocation goes to. Graphs and MemPool begin and end the routes. */
#pragma once

#include "interpose/base/lock.h"
#include "interpose/frontends/pytorch/native.h"

/* These stand in for the allocator's methods. */
void routes_begin(void *self, int8_t device, struct mempool_id id, struct std_predicate *filter);
void routes_end(void *self, int8_t device, struct mempool_id id);
void routes_begin_stream(void *self, int8_t device, CUstream stream, struct mempool_id id);
void routes_end_stream(void *self, int8_t device, CUstream stream);

/* Before this thread calls the native allocator for a block. */
void routes_reset(int device, CUstream stream) EXCLUDES(main_lock);
/* The pool that the allocator has chosen since. */
struct mempool_id routes_chosen(void);
