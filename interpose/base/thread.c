#include "interpose/base/thread.h"

#include <signal.h>

bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *unused))
{
    sigset_t all, before;
    sigfillset(&all);
    /* After a core dump, the driver raises this in the thread that noticed the fault. */
    sigdelset(&all, SIGABRT);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(thread, NULL, run, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        pthread_setname_np(*thread, name);
    return started;
}

bool thread_start_looping(struct looping_thread *thread, const char *name, void *(*run)(void *unused))
{
    sem_init(&thread->wakeups, 0, 0);
    thread->running = true;
    if (thread_start(&thread->handle, name, run))
        return true;
    thread->running = false;
    return false;
}

void thread_stop_looping(struct looping_thread *thread)
{
    if (!atomic_exchange(&thread->running, false) || pthread_equal(thread->handle, pthread_self()))
        return;
    sem_post(&thread->wakeups);
    pthread_join(thread->handle, NULL);
}
