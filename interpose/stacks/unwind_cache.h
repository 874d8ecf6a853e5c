/* Recognising a native stack without unwinding it. A frame's return address says where the next one's lies,
 * so if each word that held one still does, from the same stack pointer up, the stack is the same. Each
 * thread has its own cache. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "interpose/base/lock.h"

/* `frame` is the caller's own frame address; `key` is whatever else must be equal. NULL if it is not known.
 */
void *unwind_cache_find(uint64_t key, const void *frame);
/* Slow: it unwinds step by step, through `count` frames. With none, the key alone counts. */
void unwind_cache_add(uint64_t key, const void *frame, size_t count, void *value) EXCLUDES(main_lock);
