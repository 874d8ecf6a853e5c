/* The thread that polls our events, so that it sees where the GPU stopped before the driver's error hides
 * them. It sleeps while nothing is pending. */
#pragma once

#include "interpose/base/lock.h"

/* The thread first calls `prepare_thread`, unless that is NULL. */
void poller_start(void (*prepare_thread)(void)) EXCLUDES(main_lock);
/* Waits for the thread to end. */
void poller_stop(void) EXCLUDES(main_lock);
bool poller_runs(void);
/* An event has been planned. Never blocks. */
void poller_wake(void) REQUIRES(main_lock);
