/* Memory that the driver serves itself, which is only recorded. */
#pragma once

#include <stdbool.h>

#include "interpose/base/lock.h"
#include "interpose/shared/journal/format.h"

enum {
    /* After a pinned or managed buffer with PROTECTION_REDZONES. A whole page leaves later buffers as aligned
     * as they would be natively. */
    FOREIGN_REDZONE = 4096
};

/* Replaces whatever was recorded in that range. */
void foreign_add(struct journal_buffer record) EXCLUDES(main_lock);
/* Closes the records that start in the range; with size 1, the one at the address. */
void foreign_remove(uint64_t address, uint64_t size, uint32_t site, uint32_t stream) EXCLUDES(main_lock);
void foreign_set_access(uint64_t address, uint64_t size, int device, bool allowed) EXCLUDES(main_lock);
/* Closes the records of memory that ends with the context. */
void foreign_forget_context(uint32_t context) EXCLUDES(main_lock);
const struct journal_buffer *foreign_find(uint64_t address) REQUIRES(main_lock);
/* Copies from this pinned buffer are not to be watched for changes (faults/watches.h). */
void foreign_never_watch(uint64_t address) EXCLUDES(main_lock);
const struct journal_buffer *foreign_find_watchable(uint64_t address) REQUIRES(main_lock);
void foreign_each(void (*visit)(const struct journal_buffer *record, void *data), void *data)
    REQUIRES(main_lock);
