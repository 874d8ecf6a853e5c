#include "interpose/faults/watchdog.h"

#include <inttypes.h>

#include "interpose/base/log.h"
#include "interpose/base/time.h"
#include "interpose/faults/evidence.h"
#include "interpose/faults/reporter.h"
#include "interpose/launches/launches.h"
#include "interpose/timeline/progress.h"

/* After these the limit doubles each time, so that slow steps cannot use up the room for findings. */
enum {
    FALSE_ALARMS_ALLOWED = 4
};

static struct {
    double limit; /* seconds */
    uint64_t last_progress, alarms;
} hang GUARDED_BY(main_lock);
static struct journal_evidence *_Atomic standing;

void watchdog_start(double seconds)
{
    lock_take(&main_lock);
    hang.limit = seconds;
    hang.last_progress = time_steady();
    lock_drop(&main_lock);
}

/* Returns how long the job stood still if the user has been told of a hang, and else 0. */
static uint64_t note_progress(void) REQUIRES(main_lock)
{
    uint64_t now = time_steady(), stood = now - hang.last_progress;
    struct journal_evidence *withdrawn = standing;
    hang.last_progress = now;
    if (!withdrawn)
        return 0;
    standing = NULL;
    withdrawn->flags |= EVIDENCE_DISMISSED;
    if (hang.alarms >= FALSE_ALARMS_ALLOWED)
        hang.limit *= 2;
    return withdrawn->flags & (EVIDENCE_SHOWING | EVIDENCE_SHOWN) ? stood : 0;
}

static bool look(bool job_succeeded) EXCLUDES(main_lock)
{
    lock_take(&main_lock);
    polls_take(POLL_ALL); /* a starved poller is no hang */
    struct progress_survey survey = progress_survey();
    bool stalled = survey.pending && !survey.moved;
    uint64_t stood = !stalled || job_succeeded ? note_progress() : 0;
    lock_drop(&main_lock);
    if (stood)
        log_line("that was no hang: the job went on after %" PRIu64 " ms", stood / MILLISECOND);
    return stalled;
}

bool watchdog_look(void)
{
    return look(false);
}

void watchdog_reconsider(bool job_succeeded)
{
    if (standing)
        look(job_succeeded);
}

static void keep_launch(struct journal_evidence *evidence, const struct journal_launch *launch)
    REQUIRES(main_lock)
{
    launches_keep(evidence, *launch, launches_bytes(launch));
}

void watchdog_raise_alarm(void)
{
    struct journal_evidence *evidence = NULL;
    lock_take(&main_lock);
    if (!standing && hang.limit && (double)(time_steady() - hang.last_progress) >= hang.limit * SECOND)
        standing = evidence = evidence_begin(++hang.alarms, (struct journal_evidence){.kind = EVIDENCE_HANG});
    if (evidence) {
        launches_each_current(evidence, CURRENT_FIRST, keep_launch);
        evidence_commit();
    }
    lock_drop(&main_lock);
    if (evidence)
        reporter_show(REPORTER_ROUTINE);
}
