/* Learning how far a stream has come. A progress mark costs about 1 us of the CPU and 2 us of the GPU, so a
 * caller gives its reason for wanting one, and each reason has its own rule. */
#pragma once

#include "interpose/timeline/streams.h"

enum progress_reason {
    /* A slot is reused or unmapped once the work on it is seen to have finished. Always marked. */
    PROGRESS_TO_REUSE = 1,
    /* After a fault, the first launch without its mark is the one that was running. Marked if wanted. */
    PROGRESS_TO_NAME_LAUNCH = 2,
    /* The watchdog sees a hang as marks that stop coming. Marked if wanted. */
    PROGRESS_FOR_WATCHDOG = 4,
    /* At exit we wait for the job's last work, which may yet fault. The driver can be asked then, so only a
     * per-thread stream is marked: no other thread can ask about it. */
    PROGRESS_AT_EXIT = 8,

    PROGRESS_AFTER_LAUNCH = PROGRESS_TO_NAME_LAUNCH | PROGRESS_FOR_WATCHDOG | PROGRESS_AT_EXIT
};

/* `wanted` holds those of the two optional reasons that the user has chosen. */
void progress_start(unsigned wanted) EXCLUDES(main_lock);

/* Places a mark at the fence, if one of the reasons calls for it. Only on an internal stream, or from the
 * job's own call on that stream outside a capture. */
void progress_ask(struct fence fence, unsigned reasons) EXCLUDES(main_lock);

/* The same in two steps, for a caller that has the lock anyway. */
struct pending_mark {
    struct fence fence; /* zero if no mark is called for */
    uint64_t marked_before;
};
struct pending_mark progress_plan(struct fence fence, unsigned reasons) REQUIRES(main_lock);
void progress_place(struct pending_mark mark) EXCLUDES(main_lock);

struct progress_survey {
    bool pending; /* some marked work of the job has not finished */
    bool moved;   /* some has, since the last survey */
};
/* Copies every stream's progress into the journal. */
struct progress_survey progress_survey(void) REQUIRES(main_lock);

/* Whether the fence is still ahead, by the marks or else by asking the driver. Also false where neither will
 * ever tell. Never blocks. */
bool progress_is_pending(struct fence fence) MAY_DROP(main_lock);
/* For PROGRESS_AT_EXIT: whether work in this context, marked or not, is unfinished. Never blocks. */
bool progress_is_unfinished(struct context *context) EXCLUDES(main_lock);
