/* Learning how far a stream has come. A progress mark costs about 1 us of the CPU and 2 us of the GPU, so a
 * caller gives its reason for wanting one, and each reason has its own rule. After a launch, a polled event
 * takes the mark's place while the poller runs. */
#pragma once

#include "interpose/timeline/polls.h"

enum progress_reason {
    /* A slot is reused or unmapped once the work on it is seen to have finished. Always marked. */
    PROGRESS_TO_REUSE = 1,
    /* After a fault, the first unfinished launch is the one that was running. Marked if wanted. */
    PROGRESS_TO_NAME_LAUNCH = 2,
    /* The watchdog sees a hang as progress that stops. Marked if wanted. */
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

/* A mark that is planned, and that the driver has yet to be given. */
struct pending_mark {
    struct fence fence; /* zero if no mark is called for */
    uint64_t marked_before;
};

/* What goes around one launch: now and then a mark before it, and an event or a mark after it. */
struct launch_progress {
    bool
        may_overlap; /* it may begin before the last launch has finished, so it is a programmatic dependent */
    bool keeps_overlap; /* a mark before it would hide a race of the job's */
    bool is_new;        /* it is one of the first from its site */

    struct predecessors predecessors;
    struct pending_mark mark;
    struct pending_event event;
};
/* The caller sets the first three members, and follows each of these with progress_place_for. */
void progress_before_launch(struct launch_progress *launch, struct stream *stream) REQUIRES(main_lock);
void progress_after_launch(struct launch_progress *launch, struct fence fence) REQUIRES(main_lock);
void progress_place_for(struct launch_progress *launch) EXCLUDES(main_lock);

struct progress_survey {
    bool pending; /* some work of the job that a mark or an event follows has not finished */
    bool moved;   /* some has, since the last survey */
};
/* Copies every stream's progress into the journal. */
struct progress_survey progress_survey(void) REQUIRES(main_lock);

/* Whether the fence is still ahead, by marks, events or a query of the stream. Also false where none will
 * ever tell. Never blocks. */
bool progress_is_pending(struct fence fence) MAY_DROP(main_lock);
/* For PROGRESS_AT_EXIT: whether work in this context, marked or not, is unfinished. Never blocks. */
bool progress_is_unfinished(struct context *context) EXCLUDES(main_lock);
