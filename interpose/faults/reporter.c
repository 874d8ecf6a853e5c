#include "interpose/faults/reporter.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "interpose/base/loader.h"
#include "interpose/base/lock.h"
#include "interpose/base/turn.h"
#include "interpose/faults/brief.h"
#include "interpose/faults/evidence.h"
#include "interpose/faults/objects.h"
#include "interpose/journal/file.h"
#include "interpose/journal/journal.h"

enum {
    MOST_ROUTINE_REPORTS = 20
};
#define COMMAND_TIME_LIMIT (60 * SECOND)

enum outcome {
    NO_ERROR,
    ERROR,
    NO_REPORT
};

LARGE static char command[PATH_MAX];
static void (*before_report)(void);
static struct turn showing;
static atomic_bool showed_error, runs_command;

void reporter_start(void (*prepare)(void))
{
    before_report = prepare;
    if (!loader_path_beside_us("../bin/cufence", command, sizeof command) || access(command, X_OK) != 0)
        snprintf(command, sizeof command, "cufence");
}

bool reporter_showed_error(void)
{
    return showed_error;
}

bool reporter_runs_command(void)
{
    return runs_command;
}

/* The command gets little of the job's environment: above all, not its LD_PRELOAD. */
static void choose_environment(char **chosen, size_t most)
{
    static const char *const wanted[] = {
        "TERM=",           "NO_COLOR=", "LD_LIBRARY_PATH=", "ASAN_OPTIONS=",
        "CUFENCE_FRAMES=", "HOME=",     "TRITON_HOME=",     "TRITON_CACHE_DIR="};
    size_t count = 0;
    for (char **entry = environ; entry && *entry; entry++)
        for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++)
            if (count + 1 < most && strncmp(*entry, wanted[i], strlen(wanted[i])) == 0)
                chosen[count++] = *entry;
    chosen[count] = NULL;
}

static void await(pid_t child)
{
    for (struct deadline deadline = time_deadline(COMMAND_TIME_LIMIT); waitpid(child, NULL, WNOHANG) == 0;)
        if (!time_pause(&deadline)) {
            kill(child, SIGKILL);
            waitpid(child, NULL, 0);
            return;
        }
}

/* The job may ignore SIGCHLD or reap every child itself, so the command's status comes through a pipe. */
static enum outcome run_command(void)
{
    char number[16], status = 0, *environment[16];
    char *arguments[] = {command, "report", "--live", number, "--", (char *)file_path(), NULL};
    int ends[2];
    pid_t child;
    if (!file_path() || pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return NO_REPORT;
    int inherited = fcntl(ends[1], F_DUPFD, STDERR_FILENO + 1);
    close(ends[1]);
    snprintf(number, sizeof number, "%d", inherited);
    choose_environment(environment, sizeof environment / sizeof *environment);
    if (inherited >= 0 && posix_spawnp(&child, command, NULL, NULL, arguments, environment) == 0)
        await(child);
    bool answered = read(ends[0], &status, 1) == 1;
    close(ends[0]);
    if (inherited >= 0)
        close(inherited);
    return answered && status == '0' ? NO_ERROR : answered && status == '1' ? ERROR : NO_REPORT;
}

static bool is_due(const struct journal_evidence *evidence)
{
    return !(evidence->flags & (EVIDENCE_SHOWN | EVIDENCE_HELD | EVIDENCE_DISMISSED));
}

/* Moves what is due into the batch that the command will print. */
static bool choose_batch(enum reporter_urgency urgency) REQUIRES(main_lock)
{
    bool any = false;
    for (uint32_t id = 1; id <= evidence_count(); id++) {
        struct journal_evidence *evidence = evidence_at(id);
        if (urgency == REPORTER_FINAL)
            evidence->flags &= ~(uint32_t)EVIDENCE_HELD;
        if (is_due(evidence)) {
            evidence->flags |= EVIDENCE_SHOWING;
            any = true;
        }
    }
    return any;
}

/* Copies the next evidence of that batch after `*id`, and marks it as shown. */
static bool take_shown(uint32_t *id, struct journal_evidence *copy) EXCLUDES(main_lock)
{
    bool found = false;
    lock_take(&main_lock);
    while (!found && ++*id <= evidence_count())
        found = evidence_at(*id)->flags & EVIDENCE_SHOWING;
    if (found) {
        evidence_at(*id)->flags ^= EVIDENCE_SHOWING | EVIDENCE_SHOWN;
        *copy = *evidence_at(*id);
    }
    lock_drop(&main_lock);
    return found;
}

/* A hang or a refused launch may be no error, and a correct job's Python is left alone. */
static bool batch_is_about_memory(void) EXCLUDES(main_lock)
{
    bool found = false;
    lock_take(&main_lock);
    for (uint32_t id = 1; id <= evidence_count(); id++)
        found |= evidence_at(id)->flags & EVIDENCE_SHOWING && evidence_at(id)->kind <= EVIDENCE_BAD_COPY;
    lock_drop(&main_lock);
    return found;
}

static void show_batch(void)
{
    struct journal_evidence evidence;
    before_report();
    if (batch_is_about_memory())
        objects_describe();
    runs_command = true;
    enum outcome outcome = run_command();
    runs_command = false;
    for (uint32_t id = 0; take_shown(&id, &evidence);) {
        /* A hang that ends was none, and a leak is a warning. */
        if (outcome != NO_ERROR && evidence.kind != EVIDENCE_HANG && evidence.kind != EVIDENCE_LEAK)
            showed_error = true;
        if (outcome == NO_REPORT)
            brief_log(&evidence);
    }
}

void reporter_show(enum reporter_urgency urgency)
{
    static unsigned routine_reports GUARDED_BY(main_lock);
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (turn_begin(&showing,
                   REPORTER_LONGEST)) { /* it fails if SIGABRT has interrupted this thread's own report */
        lock_take(&main_lock);
        bool any =
            (urgency == REPORTER_FINAL || routine_reports < MOST_ROUTINE_REPORTS) && choose_batch(urgency);
        routine_reports += any;
        lock_drop(&main_lock);
        if (any)
            show_batch();
        turn_end(&showing);
    }
    pthread_setcancelstate(cancel_state, NULL);
}
