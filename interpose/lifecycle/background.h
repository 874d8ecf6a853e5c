/* Our one thread. It springs traps, copies marks into the journal, collects damage, trims, and notices hangs
 * and faults that the job does not. It never touches the job's streams. */
#pragma once

#include <stdbool.h>

void background_start(void);
void background_wake(void);
/* Withdraws a hang that has ended, now: the process may be gone before the next round. */
void background_reconsider(bool job_succeeded);
/* Waits for it to end. */
void background_stop(void);
