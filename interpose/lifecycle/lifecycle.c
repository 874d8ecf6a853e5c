#include "interpose/lifecycle/lifecycle.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "interpose/base/settings.h"
#include "interpose/faults/aborts.h"
#include "interpose/faults/assertions.h"
#include "interpose/faults/reporter.h"
#include "interpose/faults/watchdog.h"
#include "interpose/frontends/frameworks.h"
#include "interpose/heap/heap.h"
#include "interpose/journal/journal.h"
#include "interpose/lifecycle/background.h"
#include "interpose/lifecycle/ending.h"
#include "interpose/stacks/native.h"
#include "interpose/timeline/poller.h"
#include "interpose/timeline/progress.h"

static atomic_bool driver_ready, started, forked;

bool lifecycle_started(void)
{
    return started;
}

bool lifecycle_in_forked_child(void)
{
    return forked;
}

static const char *python_trouble;

static void start(void)
{
    const struct options *options = settings();
    int version = 0;
    driver.cuDriverGetVersion(&version);
    if (!journal_open((uint32_t)version))
        return;
    devices_start();
    sites_start(frameworks_stack_hints());
    option_set naming = options->evidence & (EVIDENCE_MARKS | EVIDENCE_EVENTS);
    progress_start((naming ? PROGRESS_TO_NAME_LAUNCH : 0) | (options->hang ? PROGRESS_FOR_WATCHDOG : 0));
    heap_init(job_heap, (struct heap_config){
                            .budget = options->budget,
                            .guard = options->guard == GUARD_AUTO ? GUARD_AFTER : options->guard,
                            .flips = options->guard == GUARD_AUTO,
                            .paints_all = options->mode == MODE_STRICT,
                            .fills = options_fill(options) != FILL_OFF,
                            .poison = options_fill(options) == FILL_NAN ? options->poison : (option_range){0},
                            .on_unmap_pending = background_wake});
    reporter_start(frameworks_list_libraries);
    assertions_listen();
    watchdog_start(options->hang);
    frameworks_note_pools();
    if (python_trouble)
        journal_note_unlocked(python_trouble);
    if (getenv("CUDA_ENABLE_COREDUMP_ON_EXCEPTION"))
        aborts_watch();
    ending_precede_teardown();
    if (naming == EVIDENCE_EVENTS)
        poller_start(background_prepare_thread);
    started = true;
    background_start();
}

bool lifecycle_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (UNLIKELY(!started) && driver_ready)
        pthread_once(&once, start);
    return started;
}

static void in_child(void)
{
    forked = true;
}

/* The analysis cannot follow a lock from one of these handlers to the other. */
static void before_fork(void) THREAD_SAFETY(no_thread_safety_analysis)
{
    if (!forked)
        native_before_fork();
}

static void in_parent(void) THREAD_SAFETY(no_thread_safety_analysis)
{
    if (!forked)
        native_after_fork_in_parent();
}

/* This calls the loader, so a second thread, which may be in a constructor and hold the loader's lock, waits
 * only so long. */
void lifecycle_driver_ready(void)
{
    static atomic_flag claimed = ATOMIC_FLAG_INIT;
    if (driver_ready)
        return;
    if (atomic_flag_test_and_set(&claimed)) {
        for (struct deadline deadline = time_deadline(SECOND); !driver_ready && time_pause(&deadline);)
            continue;
        return;
    }
    native_start();
    python_trouble = python_start();
    settings();
    pthread_atfork(before_fork, in_parent, in_child);
    ending_precede_teardown();
    driver_ready = true;
    if (settings()->core == CORE_ON && lifecycle_start())
        aborts_arm_core_dumps();
}
