/* Memory for the small records that each launch reads. From malloc they would lie scattered among the job's
 * objects, each on a page of its own, and cost a TLB miss apiece. Locked, all of it. */
#pragma once

#include <stddef.h>

/* Zeroed, and aligned to a cache line unless it is large. NULL if there is no memory. */
void *metadata_alloc(size_t size);
/* With the size that it was taken with. */
void metadata_free(void *record, size_t size);
