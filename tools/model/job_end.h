/* How the command that `cufence run` started has ended, and the words for that. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

#include "tools/text/arena.h"

struct job_end {
    pid_t pid;
    int status;         /* as waitpid gives it */
    sigset_t passed_on; /* the signals that cufence was sent, and sent on to the job */
};

/* False for NULL, which stands for a job that this command did not run. */
bool job_end_is_success(const struct job_end *job);
/* The signal that the job died of, or that its exit status stands for by the shell's custom; else 0. */
int job_end_signal(const struct job_end *job);
/* Worded to follow a subject: "died of SIGABRT (Aborted)", "exited with status 3". */
const char *job_end_text(struct arena *arena, const struct job_end *job);
