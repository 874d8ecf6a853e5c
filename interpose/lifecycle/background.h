/* Our background thread. It unmaps quarantined slots, runs the watchdog, collects damage, trims the heap, and
 * notices a fault that the job does not. It never touches the job's streams. */
#pragma once

#include "interpose/base/lock.h"

void background_start(void) EXCLUDES(main_lock);
/* A slot is waiting to be unmapped. Never blocks. */
void background_wake(void);
/* Waits for the thread to end. */
void background_stop(void);

/* For any thread of ours that calls the driver: no hook is to take its calls for the job's. */
void background_prepare_thread(void);
