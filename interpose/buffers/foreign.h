/* Memory that the driver serves itself, which is only recorded. */
#pragma once

#include <stdbool.h>

#include "interpose/shared/journal/format.h"

/* Replaces whatever was recorded in that range. */
void foreign_add(struct journal_buffer record);
/* Closes the records that start in the range; with size 1, the one at the address. */
void foreign_remove(uint64_t address, uint64_t size, uint32_t site, uint32_t stream);
void foreign_set_access(uint64_t address, uint64_t size, int device, bool allowed);
/* What the context's end takes with it. */
void foreign_forget_context(uint32_t context);
/* Locked. */
const struct journal_buffer *foreign_find(uint64_t address);
void foreign_each(void (*visit)(const struct journal_buffer *record, void *data), void *data);
