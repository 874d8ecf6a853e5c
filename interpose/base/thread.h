/* Threads of our own in the job's process. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>

/* The thread takes none of the job's signals. `name` has at most 15 characters. */
bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *unused));

/* One that works in rounds for as long as `running` is set, and may sleep on `wakeups` between them. */
struct looping_thread {
    pthread_t handle;
    sem_t wakeups;
    atomic_bool running;
};

bool thread_start_looping(struct looping_thread *thread, const char *name, void *(*run)(void *unused));
/* Waits for it to end, unless it is the caller. */
void thread_stop_looping(struct looping_thread *thread);
