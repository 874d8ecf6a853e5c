/* Host memory for the small records that each launch reads. From malloc they would lie scattered among the
 * job's objects, each on a page of its own, and cost a TLB miss apiece. */
#pragma once

#include <stddef.h>

#include "interpose/base/lock.h"

/* Set by a signal handler that may have interrupted malloc. This thread then gets no memory here. */
extern _Thread_local bool metadata_avoid_malloc;

/* Zeroed, and aligned to a cache line unless it is large. NULL if there is no memory. */
void *metadata_alloc(size_t size) REQUIRES(main_lock);
/* The same for a record that is never freed, of up to a huge page. */
void *metadata_alloc_lasting(size_t size) REQUIRES(main_lock);
/* `size` is what it was allocated with. A small record's memory stays readable. */
void metadata_free(void *record, size_t size) REQUIRES(main_lock);
