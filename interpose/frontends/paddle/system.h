/* Paddle's system allocator, where cufence has chosen it. It makes one cuMemAlloc and one cuMemFree for each
 * tensor, and that free would wait for the whole device, which Paddle's pool never does.
 *
 * Neither call names a stream. So tensors are allocated and freed in the order of the home stream, where
 * Paddle last launched a kernel on that device. A free is put off until the other streams have finished their
 * work, and work for another stream waits until the home stream has come to the last allocation. */
#pragma once

#include <stdatomic.h>

#include "interpose/stacks/sites.h"
#include "interpose/timeline/streams.h"
#include "shim/hooks.h"

/* For the Python adapter. */
SHIM_EXPORT void cufence_paddle_system_allocator(void);
extern atomic_bool system_is_chosen;

/* 0 unless it is a tensor, and the heap can serve it in a stream. */
uint64_t system_allocate(struct context *context, uint64_t size) EXCLUDES(main_lock);
/* False unless the last function gave that address. */
bool system_free(uint64_t address) EXCLUDES(main_lock);
/* The job is about to give work to the stream. */
void system_before_work(struct stream *stream, const struct site *site, bool is_kernel) EXCLUDES(main_lock);
