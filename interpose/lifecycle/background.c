#include "interpose/lifecycle/background.h"

#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#include "interpose/base/lock.h"
#include "interpose/base/log.h"
#include "interpose/base/settings.h"
#include "interpose/base/time.h"
#include "interpose/faults/damage.h"
#include "interpose/faults/evidence.h"
#include "interpose/faults/faults.h"
#include "interpose/faults/reporter.h"
#include "interpose/heap/heap.h"
#include "interpose/heap/quarantine.h"
#include "interpose/journal/journal.h"
#include "interpose/launches/launches.h"
#include "interpose/timeline/marks.h"
#include "interpose/timeline/waits.h"
#include "shim/hooks.h"

#define ROUND (50 * MILLISECOND)
#define QUICKEST_TRAP_ROUND (100 * MICROSECOND)
/* A report says more when a call of the job's gets the error, so the job has this long to make one. */
#define FAULT_GRACE SECOND

/* After these the limit doubles each time, so that slow steps cannot use up the room for findings. */
enum {
    FALSE_ALARMS_ALLOWED = 4
};

static pthread_t thread;
static sem_t wakeups;
static atomic_bool running;

struct watch {
    uint64_t last_round, fault_seen;
};

/* Locked. */
static struct {
    uint64_t last_progress, alarms;
    double limit; /* seconds */
    struct journal_evidence *_Atomic standing;
} hang;

static void keep_launch(const struct journal_launch *launch, void *evidence)
{
    launches_keep(evidence, *launch, launches_bytes(launch));
}

/* Locked. */
static void note_progress(uint64_t now)
{
    if (hang.standing) {
        hang.standing->flags |= EVIDENCE_DISMISSED;
        if (hang.standing->flags & (EVIDENCE_SHOWING | EVIDENCE_SHOWN))
            log_line("that was no hang: the job went on after %" PRIu64 " ms",
                     (now - hang.last_progress) / MILLISECOND);
        if (hang.alarms >= FALSE_ALARMS_ALLOWED)
            hang.limit *= 2;
    }
    hang.standing = NULL;
    hang.last_progress = now;
}

/* Locked. Returns whether there is work that has not moved since the last look. */
static bool look_for_progress(void)
{
    struct marks_survey survey = marks_survey();
    if (survey.moved || !survey.pending)
        note_progress(time_steady());
    return survey.pending && !survey.moved;
}

/* Locked. Returns whether there is a new hang to show. */
static bool watch_for_hang(void)
{
    if (hang.standing || !hang.limit || (double)(time_steady() - hang.last_progress) < hang.limit * SECOND)
        return false;
    hang.standing = evidence_begin(++hang.alarms, (struct journal_evidence){.kind = EVIDENCE_HANG});
    if (hang.standing) {
        launches_each_current(keep_launch, hang.standing);
        evidence_commit();
    }
    return hang.standing != NULL;
}

void background_reconsider(bool job_succeeded)
{
    if (!hang.standing)
        return;
    lock_take();
    if (look_for_progress() && job_succeeded)
        note_progress(time_steady());
    lock_drop();
}

static void make_round(struct watch *watch, uint64_t now)
{
    lock_take();
    bool stalled = look_for_progress(), news = stalled && !watch->fault_seen && watch_for_hang();
    lock_drop();
    CUresult fault = CUDA_SUCCESS;
    for (struct context *context = contexts_all(); context && stalled && !fault; context = context->next)
        fault = waits_poll(context);
    if (fault) {
        watch->fault_seen = watch->fault_seen ? watch->fault_seen : now;
        if (now - watch->fault_seen >= FAULT_GRACE)
            faults_report(fault, NULL, 0);
        return;
    }
    for (struct context *context = contexts_all(); context; context = context->next)
        news |= damage_collect(context, true);
    if (news)
        reporter_show(REPORTER_ROUTINE);
    heap_trim_idle();
    journal_touch_ahead();
}

/* Whether we were woken. */
static bool doze(uint64_t time)
{
    uint64_t until = time_wall() + time;
    return sem_timedwait(&wakeups, &(struct timespec){(time_t)(until / SECOND), (long)(until % SECOND)}) == 0;
}

static void *watch(void *unused)
{
    struct watch watch = {0};
    shim_call = (struct shim_call){"cufence's thread", &driver};
    for (uint64_t trap_round = QUICKEST_TRAP_ROUND; running && !faults_happened();) {
        bool armed = traps_spring(0);
        uint64_t now = time_steady();
        if (now - watch.last_round >= ROUND)
            make_round(&watch, watch.last_round = now);
        trap_round += trap_round < ROUND / 16 ? trap_round / 16 : 0;
        if (doze(armed ? trap_round : ROUND))
            trap_round = QUICKEST_TRAP_ROUND;
    }
    return unused;
}

void background_start(void)
{
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all,
              SIGABRT); /* the driver raises it, after a core dump, in the thread that noticed the fault */
    hang.limit = settings()->hang;
    hang.last_progress = time_steady();
    sem_init(&wakeups, 0, 0);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    running = true;
    if (pthread_create(&thread, NULL, watch, NULL) == 0) {
        pthread_setname_np(thread, "cufence");
    } else {
        running = false;
        journal_note_unlocked(
            "cufence could not start its thread, so hangs go unseen and traps spring late.");
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void background_wake(void)
{
    if (running)
        sem_post(&wakeups);
}

void background_stop(void)
{
    if (!atomic_exchange(&running, false) || pthread_equal(thread, pthread_self()))
        return;
    sem_post(&wakeups);
    pthread_join(thread, NULL);
}
