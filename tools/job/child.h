/* Child processes. A job gets its signals and sets the exit status as if the command were not in between. */
#pragma once

#include "tools/model/job_end.h"

/* Runs the job to its end, passing signals on. A job that cannot be started ends
 * with 127 or 126, as in a shell, after a message. */
struct job_end child_run(char **argv);
/* Ends this process by the signal that ended the child, if one did; else returns the child's exit status. */
int child_end_alike(int wait_status);
/* For a forked child that will fault on purpose: it dies with its parent, leaves no core dump, does not wait
 * for a debugger, and prints to `output`. */
void child_isolate(int output);
