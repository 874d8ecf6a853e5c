/* The `hang` option: evidence when the job's marked work stops moving, which is withdrawn if it moves again.
 */
#pragma once

#include <stdbool.h>

#include "interpose/base/lock.h"

/* With a limit of 0 it only watches. */
void watchdog_start(double seconds) EXCLUDES(main_lock);
/* Copies each stream's progress into the journal, and returns whether there is work that has not moved since
 * the last look. */
bool watchdog_look(void) EXCLUDES(main_lock);
/* After such a look: shows a hang, if the limit has passed and none is standing. */
void watchdog_raise_alarm(void) EXCLUDES(main_lock);
/* Withdraws a hang that has ended, now: the process may be gone before the next look. */
void watchdog_reconsider(bool job_succeeded) EXCLUDES(main_lock);
