/* Threads of our own in the job's process. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* The thread takes none of the job's signals. `name` has at most 15 characters. */
bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *unused));
