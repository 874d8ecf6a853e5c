/* Tasks form one graph. The seed picks among those that are ready. A worker thread runs each some time after
 * it was queued, and a thread that waits runs them at once. */
#include "tests/sim/fault.h"
#include "tests/sim/work.h"

#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <time.h>
#include <utlist.h>

enum {
    SECOND = 1000000000,
    RETRY_NANOSECONDS = 200000, /* for a kernel that sleeps or spins */
};

struct follower {
    struct task *task;
    struct follower *next;
};

static pthread_cond_t changed;
static struct task *ready;
static uint64_t submitted, order_random, delay_random;

uint64_t queue_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND + now.tv_nsec;
}

void queue_pause_until(uint64_t wake)
{
    pthread_cond_timedwait(&changed, &entry_mutex, &(struct timespec){wake / SECOND, wake % SECOND});
}

struct task *queue_create(struct work work)
{
    struct task *task = entry_allocate(sizeof *task);
    *task = (struct task){work, .references = 1, .waiting = 1};
    return task;
}

void queue_drop(struct task *task)
{
    if (task && !--task->references)
        free(task);
}

void queue_assign(struct task **slot, struct task *task)
{
    if (task)
        task->references++;
    queue_drop(*slot);
    *slot = task;
}

void queue_follow(struct task *task, struct task *earlier)
{
    if (!earlier || earlier->finished)
        return;
    earlier->followers =
        entry_duplicate(&(struct follower){task, earlier->followers}, sizeof(struct follower));
    task->waiting++;
}

static void unblock(struct task *task)
{
    if (--task->waiting)
        return;
    DL_APPEND2(ready, task, ready_prev, ready_next);
    pthread_cond_broadcast(&changed);
}

void queue_submit(struct task *task)
{
    uint64_t delay = settings.delay_microseconds * 1000;
    task->references++;
    task->number = ++submitted;
    task->due = queue_now() + delay + settings_random(&delay_random, delay + 1);
    DL_APPEND(task->work.context->unfinished, task);
    unblock(task);
}

static void finish(struct task *task)
{
    task->finished = true;
    task->ended = queue_now();
    struct follower *follower, *following;
    LL_FOREACH_SAFE (task->followers, follower, following) {
        unblock(follower->task);
        free(follower);
    }
    DL_DELETE(task->work.context->unfinished, task);
    work_clear(&task->work);
    queue_drop(task);
}

static void start_thread(void *(*function)(void *), void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, function, argument) != 0) {
        fputs("simulated driver: cannot start a thread\n", stderr);
        abort();
    }
    pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* On a thread of its own, since it may block. */
static void *call_host_function(void *argument)
{
    struct task *task = argument;
    entry_caller.in_callback = true;
    task->work.host.fn(task->work.host.userData);
    pthread_mutex_lock(&entry_mutex);
    finish(task);
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&entry_mutex);
    return NULL;
}

static void run(struct task *task)
{
    DL_DELETE2(ready, task, ready_prev, ready_next);
    if (!task->started)
        task->started = queue_now();
    if (task->work.kind == WORK_HOST) {
        start_thread(call_host_function, task);
    } else if (work_run(task) && !fault_happened()) {
        finish(task);
    } else {
        task->due = queue_now() + RETRY_NANOSECONDS;
        DL_APPEND2(ready, task, ready_prev, ready_next);
    }
    pthread_cond_broadcast(&changed);
}

static bool can_run(const struct task *task, uint64_t now, bool hurry)
{
    return task->due <= now || (hurry && !task->started);
}

/* Runs one task, or sleeps until there may be one. */
static void advance(bool hurry)
{
    uint64_t now = queue_now(), wake = now + 3600ULL * SECOND, candidates = 0;
    struct task *task;
    DL_FOREACH2 (fault_happened() ? NULL : ready, task, ready_next) {
        candidates += can_run(task, now, hurry);
        wake = MIN(wake, task->due);
    }
    if (!candidates) {
        queue_pause_until(wake);
        return;
    }
    uint64_t chosen = candidates > 1 ? settings_random(&order_random, candidates) : 0;
    DL_FOREACH2 (ready, task, ready_next) {
        if (can_run(task, now, hurry) && !chosen--) {
            run(task);
            return;
        }
    }
}

static void *work_in_background(IGNORED void *argument)
{
    for (;;) {
        pthread_mutex_lock(&entry_mutex);
        advance(false);
        pthread_mutex_unlock(&entry_mutex);
    }
    return NULL;
}

void queue_start(void)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&changed, &attributes);
    start_thread(work_in_background, NULL);
}

CUresult queue_wait(struct task *task)
{
    struct task *held = NULL;
    queue_assign(&held, task);
    while (held && !held->finished && !fault_happened())
        advance(true);
    queue_drop(held);
    return fault_deliver();
}

static CUresult wait_through(struct context *context, uint64_t last)
{
    while (context->unfinished && context->unfinished->number <= last && !fault_happened())
        advance(true);
    return fault_deliver();
}

CUresult queue_wait_context(struct context *context)
{
    uint64_t last = submitted;
    struct context *each;
    LL_FOREACH (context_all, each)
        if (each == context || each->owner == context)
            wait_through(each, last);
    return fault_deliver();
}

CUresult queue_wait_device(CUdevice device)
{
    uint64_t last = submitted;
    struct context *context;
    LL_FOREACH (context_all, context)
        if (context->device == device)
            wait_through(context, last);
    return fault_deliver();
}
