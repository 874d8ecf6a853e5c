/* What all frameworks' messages share: a CUDA error or a library's status, and the stack printed before it.
 */
#pragma once

#include "tools/model/errors.h"
#include "tools/readers/logs/formats/formats.h"
#include "tools/readers/logs/formats/status.h"

/* Opens an event for the error or status that the line names; NULL if it names none. With a `framework`, the
 * caller knows that the line is about CUDA, so that words such as "invalid argument" need no more context. */
struct log_event *failure_open(struct scan *scan, const char *framework);
/* As failure_open, for a failure that only the caller can recognise. */
struct log_event *failure_open_as(struct scan *scan, enum reporter reporter, enum finding_kind kind);
/* These two open an event for what the caller has found in the line. */
struct log_event *failure_open_error(struct scan *scan, const struct cuda_error *error);
struct log_event *failure_open_status(struct scan *scan, const struct status *status);
/* NULL for a number that is not listed. */
const struct cuda_error *failure_error_numbered(uint64_t code);

/* As failure_returned_by, with the first call that the line names. */
void failure_find_call(struct scan *scan);
/* Records the call that returned the error: it is at fault, or only the first to notice a kernel's fault. */
void failure_returned_by(struct scan *scan, struct slice call);
/* The trace that takes the message's stack. For a kernel's fault the stack shows only who noticed it; for
 * another error, the call at fault. */
struct trace *failure_trace(struct log_event *event);
/* Records the file and line of the check that printed the message. */
void failure_checked_at(struct scan *scan, struct slice file, uint64_t line);
