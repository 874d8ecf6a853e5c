#include "tools/doctor/runner.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/job/child.h"
#include "tools/job/deadline.h"
#include "tools/job/environment.h"
#include "tools/job/preload.h"
#include "tools/model/exit_status.h"
#include "tools/text/text.h"

enum {
    SECONDS_TO_DIE = 2,
    MOST_OUTPUT = 1 << 20
};

/* The user's own settings would change what the probe tests. */
static void clear_settings(struct arena *arena)
{
    for (size_t i = 0; i < option_row_count; i++)
        unsetenv(environment_variable(arena, &option_rows[i]));
    unsetenv(OPTIONS_RUN_VARIABLE);
    unsetenv("CUDA_COREDUMP_FILE");
    unsetenv("CUDA_COREDUMP_GENERATION_FLAGS");
    unsetenv("CUDA_LAUNCH_BLOCKING");
    preload_remove(arena);
}

static _Noreturn void become_probe(struct arena *arena, const struct probe_request *request, int descriptor)
{
    char self[PATH_MAX];
    child_isolate(descriptor);
    clear_settings(arena);
    if (request->library) {
        if (!preload_set(arena, request->library))
            _exit(STATUS_TROUBLE);
        setenv("CUFENCE_DIR", request->dir, 1);
        setenv("CUFENCE_EVIDENCE", request->evidence, 1);
        setenv("CUFENCE_CORE", request->core ? "on" : "off", 1);
    }
    if (request->last_preload)
        setenv("LD_PRELOAD",
               arena_printf(arena, "%s %s", text_or_empty(getenv("LD_PRELOAD")), request->last_preload), 1);
    if (realpath("/proc/self/exe", self))
        execl(self, "cufence", "doctor", "--probe", request->probe, "--device",
              arena_printf(arena, "%d", request->device), (char *)NULL);
    text_complain("cannot run the cufence command again: %s", strerror(errno));
    _exit(STATUS_TROUBLE);
}

static const char *await(struct arena *arena, const struct probe_request *request, pid_t child)
{
    int status = 0;
    if (!deadline_reap(child, request->seconds, request->interrupts, &status)) {
        kill(child, SIGKILL);
        deadline_reap(child, SECONDS_TO_DIE, NULL, &status);
        return arena_printf(arena, "no answer within %g s", request->seconds);
    }
    return WIFSIGNALED(status) ? arena_printf(arena, "the trial was killed: %s", strsignal(WTERMSIG(status)))
                               : arena_printf(arena, "the trial ended with status %d", WEXITSTATUS(status));
}

static void read_output(struct arena *arena, int descriptor, struct probe_result *result)
{
    char *rest = arena_alloc(arena, MOST_OUTPUT + 1);
    const char *last_message = NULL;
    if (pread(descriptor, rest, MOST_OUTPUT, 0) < 0)
        return;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        json_t *object = json_loads(line, 0, NULL);
        if (json_object_update(result->output, object) != 0 && *line)
            last_message = line;
        json_decref(object);
    }
    if (last_message)
        result->ending = arena_printf(arena, "%s, after \"%.200s\"", result->ending, last_message);
}

struct probe_result runner_run(struct arena *arena, const struct probe_request *request)
{
    struct probe_result result = {.output = json_object()};
    struct sigaction on_child; /* an ignored SIGCHLD would discard the status */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
    int descriptor = memfd_create("cufence-trial", MFD_CLOEXEC);
    pid_t child = descriptor < 0 ? -1 : fork();
    if (child == 0)
        become_probe(arena, request, descriptor);
    result.ending = child < 0 ? arena_printf(arena, "cannot start a process: %s", strerror(errno))
                              : await(arena, request, child);
    if (descriptor >= 0) {
        read_output(arena, descriptor, &result);
        close(descriptor);
    }
    sigaction(SIGCHLD, &on_child, NULL);
    return result;
}

const char *runner_failure(struct arena *arena, const struct probe_result *result, const char *step)
{
    const json_t *value = json_object_get(result->output, step);
    if (json_is_true(value))
        return NULL;
    return json_is_string(value) ? arena_copy(arena, json_string_value(value)) : result->ending;
}
