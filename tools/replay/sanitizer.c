#include "tools/replay/sanitizer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/diagnosis/inputs.h"
#include "tools/job/child.h"
#include "tools/job/deadline.h"
#include "tools/model/exit_status.h"
#include "tools/replay/launch/folder.h"
#include "tools/text/scratch.h"
#include "tools/text/text.h"

enum {
    SLOWDOWN = 12, /* of the time limit */
    MOST_FOLDED = 4
};

const char *sanitizer_find(struct arena *arena)
{
    char *rest = arena_printf(arena, "%s:%s/bin", text_or_empty(getenv("PATH")),
                              getenv("CUDA_HOME") ? getenv("CUDA_HOME") : "/usr/local/cuda");
    for (const char *folder; (folder = strsep(&rest, ":"));) {
        const char *path = arena_printf(arena, "%s/compute-sanitizer", folder);
        if (*folder && access(path, X_OK) == 0)
            return path;
    }
    return NULL;
}

int sanitizer_target(const struct launch *launch, struct executor_settings settings)
{
    struct executor_facts facts = executor_open(launch, settings);
    enum trial_status status =
        *facts.trouble || !facts.reference_works ? TRIAL_TROUBLE : executor_run(&(struct trial){0}).status;
    return status == TRIAL_TROUBLE || status == TRIAL_REJECTED ? STATUS_TROUBLE : STATUS_CLEAN;
}

/* Returns whether the launch ran to its end, or to a fault. */
static bool run_tool(struct arena *arena, const char *tool, const char *folder, const char *log, int device,
                     double seconds)
{
    char self[PATH_MAX];
    int status = -1;
    const char *argv[] = {sanitizer_find(arena),
                          "--tool",
                          tool,
                          "--print-limit",
                          "16",
                          realpath("/proc/self/exe", self),
                          "confirm",
                          "--once",
                          folder,
                          device ? "--device" : NULL,
                          arena_printf(arena, "%d", device),
                          NULL};
    fflush(NULL);
    pid_t child = argv[0] ? fork() : -1;
    if (child == 0) {
        setpgid(0, 0);
        child_isolate(open(log, O_WRONLY | O_CREAT | O_EXCL, 0600));
        execv(argv[0], (char **)argv);
        _exit(STATUS_TROUBLE);
    }
    if (child > 0 && !deadline_reap(child, seconds, NULL, &status)) {
        kill(-child, SIGKILL);
        deadline_reap(child, REPLAYS_TIME_LIMIT, NULL, NULL);
    }
    return WIFEXITED(status) && WEXITSTATUS(status) == STATUS_CLEAN;
}

/* Global memory is what the other trials are for. */
static bool is_beyond_pages(const struct finding *finding)
{
    return (finding->kind == KIND_RACE || finding_find_detail(finding, "space")) &&
           !text_starts_with(text_or_empty(finding->kernel.name), "cufence_");
}

static void fold(struct report *report, const struct replay_candidate *candidate, struct finding *fault,
                 const struct finding *seen)
{
    bool completes = fault && seen->kind != KIND_RACE && finding_has_detail(fault, "space", "shared");
    struct finding *finding = completes ? fault : finding_add(report, seen->kind, CERTAINTY_OBSERVED);
    const struct finding *launch = &candidate->finding;
    if (!completes) {
        finding->severity = seen->severity;
        finding->certainty =
            launch_has_contents(&candidate->launch) ? CERTAINTY_OBSERVED : CERTAINTY_SUSPECTED;
        finding->kernel = launch->kernel;
        finding->process = launch->process;
        finding->source = launch->source;
        finding->traces[TRACE_LAUNCHED] = launch->traces[TRACE_LAUNCHED];
        finding->traces[TRACE_CAPTURED] = launch->traces[TRACE_CAPTURED];
        finding->details = seen->details;
    } else {
        finding->certainty = CERTAINTY_CONFIRMED;
        finding->notes = finding->next = (text_list){0};
    }
    finding->access = seen->access;
    finding->kernel.file = seen->kernel.file;
    finding->kernel.line = seen->kernel.line;
    finding->kernel.offset = seen->kernel.offset;
    finding->kernel.block = seen->kernel.block;
    finding->kernel.thread = seen->kernel.thread;
    LIST_EACH (fact, &seen->facts)
        *LIST_ADD(&report->arena, &finding->facts) = *fact;
    finding_detail(report, finding, (struct detail){.key = "checked_by", .text = "compute-sanitizer"});
    finding_add_line(report, &finding->notes,
                     "compute-sanitizer saw this when the launch was replayed alone, with %s.",
                     launch_has_contents(&candidate->launch) ? "the job's own data" : "zeros in its buffers");
    finding_add_line(report, &finding->next, "%s",
                     seen->kind == KIND_RACE
                         ? "put a barrier, such as __syncthreads(), between the two accesses"
                         : "check the index, and the size of dynamic shared memory at the launch");
}

/* Returns how many it folded in. The log's strings are to last, so its report borrows the arena. */
static size_t fold_log(struct report *report, const struct replay_candidate *candidate, struct finding *fault,
                       char *log)
{
    struct report seen = {.arena = report->arena};
    size_t folded = 0;
    inputs_read(&seen, &log, 1, JOURNALS_AFTERWARDS);
    report->arena = seen.arena;
    LIST_EACH (finding, &seen.findings)
        if (folded < MOST_FOLDED && is_beyond_pages(*finding))
            fold(report, candidate, folded++ ? NULL : fault, *finding);
    return folded;
}

void sanitizer_fold(struct report *report, struct replay_settings settings,
                    const struct replay_candidate *candidate, struct finding *fault)
{
    static const char *const tools[] = {"memcheck", "racecheck"};
    struct arena *arena = &report->arena;
    const char *name = text_or_empty(candidate->finding.kernel.short_name), *folder = scratch_make(arena),
               *failure = folder ? folder_write_launch(arena, folder, &candidate->launch) : strerror(errno);
    if (failure)
        finding_add_line(report, &report->notes,
                         "compute-sanitizer was not run: cannot write a temporary folder: %s", failure);
    for (size_t i = 0; !failure && i < sizeof tools / sizeof *tools; i++) {
        char *log = arena_printf(arena, "%s/%s.log", folder, tools[i]);
        text_complain("replaying %.140s under compute-sanitizer's %s", name, tools[i]);
        bool ran = run_tool(arena, tools[i], folder, log, replays_executor(settings, candidate).device,
                            SLOWDOWN * settings.time_limit);
        if (!fold_log(report, candidate, fault, log))
            finding_add_line(report, &report->notes, "compute-sanitizer's %s %s %.140s.", tools[i],
                             ran ? "found nothing wrong with shared memory in a replay of"
                                 : "could not finish a replay of",
                             name);
    }
    if (folder)
        scratch_remove(folder);
}
