#include "tools/hunt/runs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/diagnosis/journal/journals.h"
#include "tools/diagnosis/order.h"
#include "tools/job/deadline.h"
#include "tools/job/preload.h"
#include "tools/text/scratch.h"
#include "tools/text/text.h"

enum {
    /* A NaN can keep a loop from ever ending, so a later run gets this many times the first one's time, and
     * more. */
    SLOWDOWN = 10,
    EXTRA_SECONDS = 60,
    SECONDS_TO_DIE = 10,
    NOT_STARTED = 127
};

/* As mkdir -p. */
static bool make_folders(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    return mkdir(path, 0700) == 0;
}

bool runs_begin(struct hunt *hunt)
{
    struct arena *arena = &hunt->report.arena;
    char *folder = arena_printf(arena, "%s/hunt-%s", hunt->request->options->dir, hunt->request->name);
    if (!make_folders(folder)) {
        text_complain("cannot make the folder %s: %s", folder, strerror(errno));
        return false;
    }
    hunt->folder = folder;
    hunt->preload = arena_copy(arena, getenv("LD_PRELOAD"));
    preload_remove(arena);
    hunt->deadline = deadline_now() + hunt->request->seconds;
    sigemptyset(&hunt->interrupts);
    for (const int *signal = (const int[]){SIGINT, SIGTERM, SIGHUP, 0}; *signal; signal++) {
        struct sigaction action;
        if (sigaction(*signal, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&hunt->interrupts, *signal);
    }
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, a child's status is discarded */
    return true;
}

const char *runs_output(struct hunt *hunt, const struct run *run, const char *stream)
{
    return arena_printf(&hunt->report.arena, "%s/%s", run->folder, stream);
}

static void apply(struct layout layout)
{
    const char *const settings[][2] = {
        {"CUFENCE_GUARD", layout.guard},   {"CUFENCE_ALIGN", layout.align},
        {"CUFENCE_BUDGET", layout.budget}, {"CUFENCE_FILL", layout.fill},
        {"CUFENCE_POISON", layout.poison}, {"CUFENCE_MODE", layout.mode},
        {"CUFENCE_CORE", layout.core},     {"CUFENCE_CAPTURE", layout.capture}};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        if (settings[i][1])
            setenv(settings[i][0], settings[i][1], 1);
}

static bool redirect(int descriptor, const char *path, int flags)
{
    int opened = open(path, flags, 0600);
    return opened >= 0 && dup2(opened, descriptor) >= 0 && (opened == descriptor || close(opened) == 0);
}

/* The job has a process group of its own, so that none of its processes outlasts the run. */
static _Noreturn void become_job(struct hunt *hunt, const struct run *run)
{
    char folder[PATH_MAX];
    struct stat input;
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    sigprocmask(SIG_SETMASK, &hunt->mask, NULL);
    apply(hunt->base);
    apply(run->layout);
    bool is_file = fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode);
    if (redirect(STDERR_FILENO, runs_output(hunt, run, "stderr"), O_WRONLY | O_CREAT | O_APPEND) &&
        redirect(STDOUT_FILENO, runs_output(hunt, run, "stdout"), O_WRONLY | O_CREAT | O_APPEND) &&
        (is_file ? lseek(STDIN_FILENO, 0, SEEK_SET) == 0 : redirect(STDIN_FILENO, "/dev/null", O_RDONLY)) &&
        realpath(run->folder, folder) && !setenv("CUFENCE_DIR", folder, 1) &&
        !setenv("CUFENCE_EXITCODE", "0", 1) && !setenv("LD_PRELOAD", hunt->preload, 1))
        execvp(*hunt->request->command, hunt->request->command);
    text_complain("cannot run %s: %s", *hunt->request->command, strerror(errno));
    _exit(NOT_STARTED);
}

static void execute(struct hunt *hunt, struct run *run)
{
    double start = deadline_now(), left = hunt->deadline - start,
           own = hunt->runs.count > 1 ? SLOWDOWN * hunt->runs.items[0]->seconds + EXTRA_SECONDS : left;
    sigprocmask(SIG_BLOCK, &hunt->interrupts, &hunt->mask);
    fflush(NULL);
    pid_t child = run->end.pid = mkdir(run->folder, 0700) == 0 ? fork() : -1;
    if (child == 0)
        become_job(hunt, run);
    if (child < 0) {
        hunt->limit = arena_printf(&hunt->report.arena, "a run could not be started: %s", strerror(errno));
    } else {
        setpgid(child, child);
        run->stopped = !deadline_reap(child, own < left ? own : left, &hunt->interrupts, &run->end.status);
        kill(-child, SIGKILL);
        if (run->stopped)
            deadline_reap(child, SECONDS_TO_DIE, NULL, &run->end.status);
    }
    hunt->interrupted = sigtimedwait(&hunt->interrupts, NULL, &(struct timespec){0}) > 0;
    if (hunt->interrupted)
        hunt->limit = "it was interrupted";
    else if (run->stopped && left <= own)
        hunt->limit = "it reached --time-limit";
    sigprocmask(SIG_SETMASK, &hunt->mask, NULL);
    run->seconds = deadline_now() - start;
}

static void read_journal(struct run *run, struct journals *journals, const char *name)
{
    char start[sizeof JOURNAL_MAGIC];
    const char *path = arena_printf(&run->report.arena, "%s/%s", run->folder, name);
    int descriptor = *name == '.' ? -1 : open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return;
    if (pread(descriptor, start, sizeof start, 0) == sizeof start &&
        journal_is_journal(start, sizeof start) && !journals_read(journals, descriptor, path))
        *LIST_ADD(&run->report.arena, &run->journals) = path;
    close(descriptor);
}

/* Work that is unfinished because we stopped a later run is no hang of the job's. */
static void read_report(struct run *run, bool is_first)
{
    struct dirent **entries;
    int count = scandir(run->folder, &entries, NULL, versionsort);
    run->report.job = run->stopped && !is_first ? &(struct job_end){0} : &run->end;
    struct journals *journals = journals_begin(&run->report, JOURNALS_AFTERWARDS);
    for (int i = 0; i < count; free(entries[i++]))
        read_journal(run, journals, entries[i]->d_name);
    if (count >= 0)
        free(entries);
    journals_finish(journals);
    order_findings(&run->report);
    run->report.job = NULL;
}

struct finding *runs_finding(const struct run *run)
{
    return finding_any_error(&run->report) ? run->report.findings.items[0] : NULL;
}

const char *runs_outcome(struct hunt *hunt, const struct run *run)
{
    struct arena *arena = &hunt->report.arena;
    const struct finding *finding = runs_finding(run);
    if (!finding)
        return run->stopped ? "the job did not end in time"
                            : arena_printf(arena, "the job %s", job_end_text(arena, &run->end));
    const char *name = finding->kernel.short_name ? finding->kernel.short_name : finding->call;
    return arena_printf(arena, "%s%s%.100s", finding_kind_title(finding->kind), name ? " in " : "",
                        text_or_empty(name));
}

struct run *runs_next(struct hunt *hunt, struct layout layout, const char *purpose)
{
    struct arena *arena = &hunt->report.arena;
    if (!hunt->limit && (hunt->runs.count == hunt->request->most_runs || deadline_now() >= hunt->deadline))
        hunt->limit =
            hunt->runs.count == hunt->request->most_runs ? "it reached --runs" : "it reached --time-limit";
    if (hunt->limit)
        return NULL;
    struct run *run = *LIST_ADD(arena, &hunt->runs) = arena_alloc(arena, sizeof *run);
    run->layout = layout;
    run->folder = arena_printf(arena, "%s/run-%zu", hunt->folder, hunt->runs.count);
    text_complain("run %zu: %s", hunt->runs.count, purpose);
    execute(hunt, run);
    read_report(run, hunt->runs.count == 1);
    text_complain("  after %.1f s: %s%s", run->seconds, runs_finding(run) ? "" : "no finding; ",
                  runs_outcome(hunt, run));
    return !hunt->limit || (hunt->runs.count == 1 && runs_finding(run)) ? run : NULL;
}

void runs_end(struct hunt *hunt)
{
    LIST_EACH (run, &hunt->runs) {
        if (!(*run)->kept)
            scratch_remove((*run)->folder);
        arena_release(&(*run)->report.arena);
    }
    if (hunt->folder)
        rmdir(hunt->folder);
}
