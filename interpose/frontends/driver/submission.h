/* One piece of work on its way into a stream: a kernel, a copy or a graph. */
#pragma once

#include "interpose/frontends/driver/call.h"
#include "interpose/heap/heap.h"
#include "interpose/timeline/progress.h"

struct submission {
    CUstream handle;
    struct stream *stream;
    enum stream_state state;
    struct site *site;
    struct journal_launch record; /* the caller sets what is particular to its kind */
    const void *bytes;
    struct launch_progress progress; /* the caller may set `may_overlap` */
    struct pointer_arguments pointers;
};

/* False if we cannot follow the stream. The call is then just passed on, and its result goes to
 * submission_refused_untracked. */
bool submission_open(struct submission *submission, CUstream handle, enum journal_launch_kind kind)
    EXCLUDES(main_lock);
/* Records it, just before the driver's call. */
void submission_begin(struct submission *submission, const struct journal_parameter *layout, size_t count)
    EXCLUDES(main_lock);
/* Returns the fence behind it; zero unless it now runs. */
struct fence submission_end(struct submission *submission, CUresult result) EXCLUDES(main_lock);
/* After a kernel that now runs. */
void submission_scan_if_strict(const struct submission *submission) EXCLUDES(main_lock);
/* Keeps a refusal as evidence, with this work. */
void submission_refused(const struct submission *submission, CUresult result,
                        struct journal_evidence evidence) EXCLUDES(main_lock);
/* Looks for a destroyed stream or context behind the error, which it returns. */
CUresult submission_refused_untracked(struct submission *submission, CUresult result) EXCLUDES(main_lock);
