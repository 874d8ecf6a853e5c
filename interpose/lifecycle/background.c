#include "interpose/lifecycle/background.h"

#include <time.h>

#include "interpose/base/thread.h"
#include "interpose/faults/damage.h"
#include "interpose/faults/faults.h"
#include "interpose/faults/watchdog.h"
#include "interpose/faults/watches.h"
#include "interpose/heap/heap.h"
#include "interpose/journal/file.h"
#include "interpose/journal/journal.h"
#include "interpose/timeline/waits.h"
#include "shim/hooks.h"

#define ROUND (50 * MILLISECOND)
#define SHORTEST_PAUSE (100 * MICROSECOND)
/* A report says more when a call of the job's gets the error, so the job has this long to make one. */
#define FAULT_GRACE SECOND

static struct looping_thread thread;

/* `fault_seen` is when a round first met a fault, or 0. */
static void make_round(uint64_t now, uint64_t *fault_seen)
{
    bool stalled = watchdog_look();
    CUresult fault = CUDA_SUCCESS;
    for (struct context *context = contexts_all(); context && stalled && !fault; context = context->next)
        fault = waits_poll(context);
    if (fault) {
        *fault_seen = *fault_seen ? *fault_seen : now;
        if (now - *fault_seen >= FAULT_GRACE)
            faults_report(fault, NULL, 0);
        return;
    }
    if (stalled && !*fault_seen)
        watchdog_raise_alarm();
    for (struct context *context = contexts_all(); context; context = context->next)
        damage_report(context);
    watches_check_all();
    heap_trim_idle(job_heap);
    journal_touch_ahead();
    file_watch(now);
}

/* Whether we were woken. */
static bool doze(uint64_t time)
{
    uint64_t until = time_wall() + time;
    return sem_timedwait(&thread.wakeups,
                         &(struct timespec){(time_t)(until / SECOND), (long)(until % SECOND)}) == 0;
}

void background_prepare_thread(void)
{
    shim_call = (struct shim_call){.name = "cufence's thread", .via = &driver};
}

/* While a slot waits to be unmapped it looks often, and then less and less often. */
static void *run(void *unused)
{
    uint64_t last_round = 0, fault_seen = 0;
    background_prepare_thread();
    for (uint64_t pause = SHORTEST_PAUSE; thread.running && !faults_happened();) {
        bool unmap_pending = heap_unmap_quarantined(job_heap, 0);
        uint64_t now = time_steady();
        if (now - last_round >= ROUND)
            make_round(last_round = now, &fault_seen);
        pause += pause < ROUND / 16 ? pause / 16 : 0;
        if (doze(unmap_pending ? pause : ROUND))
            pause = SHORTEST_PAUSE;
    }
    return unused;
}

void background_start(void)
{
    if (!thread_start_looping(&thread, "cufence", run))
        journal_note_unlocked(
            "cufence could not start its thread, so hangs go unseen and freed buffers are unmapped late.");
}

void background_wake(void)
{
    if (thread.running)
        sem_post(&thread.wakeups);
}

void background_stop(void)
{
    thread_stop_looping(&thread);
}
