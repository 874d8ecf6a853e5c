/* The thread that settles a long backlog, so that the job's own threads seldom have to.
 *
 * The job does not know that a thread of ours may be inside its allocator. So this one is kept out while the
 * process forks, since a child would inherit the allocator's locks, and once it has begun to exit. */
#pragma once

#include "interpose/base/lock.h"

/* Only the first call counts. Make it after the allocator and the CUDA runtime have been set up: exit
 * handlers run newest first. If the thread cannot start, the job's threads go on settling. */
void bookkeeper_start(void (*work)(void)) EXCLUDES(main_lock);
/* Has it call `work` once. Never blocks. */
void bookkeeper_wake(void);
