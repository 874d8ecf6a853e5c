/* A buffer in the user's terms: which argument it is, and what the kernel's signature and the job's live
 * tensors say of it. Each `work` may be NULL. */
#pragma once

#include "tools/diagnosis/journal/context.h"

/* Whether this word of the work's parameters is a pointer. One in a large struct may be left over from the
 * stack, which only a signature that lists the struct's pointers can tell. */
bool buffers_is_pointer(const struct diagnosis_context *diagnosis, const struct work *work, size_t index);
/* Moves the work whose signature rules out this access to the buffer to the end, and keeps the order
 * otherwise. */
void buffers_rank_by_access(const struct diagnosis_context *diagnosis, work_list *list,
                            const struct journal_buffer *buffer, enum access access);
struct buffer_facts buffers_facts(const struct diagnosis_context *diagnosis,
                                  const struct journal_buffer *buffer, const struct work *work);
const char *buffers_text(const struct diagnosis_context *diagnosis, const struct journal_buffer *buffer,
                         const struct work *work);
/* Sets the finding's buffer, and where it was allocated and freed. */
void buffers_describe(struct diagnosis_context *diagnosis, struct finding *finding,
                      const struct journal_buffer *buffer, const struct work *work);
/* Sets `distance` from the first of `span` bytes, one of which was touched, and gives "4 bytes after the end
 * of ..." or a range. The buffer is the finding's. */
const char *buffers_distance(struct diagnosis_context *diagnosis, struct finding *finding, uint64_t address,
                             uint64_t span);
