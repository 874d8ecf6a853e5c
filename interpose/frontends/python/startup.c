#include "interpose/frontends/python/startup.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "interpose/base/loader.h"
#include "interpose/base/settings.h"
#include "interpose/frontends/frameworks.h"
#include "interpose/heap/heap.h"

enum {
    OLDEST_MINOR = 7,
    STREAM_ORDERED_DRIVER = 11040 /* the oldest on which the frameworks accept a stream-ordered allocator */
};

/* Weak, so that the loader binds them where a Python is linked in, and nothing is looked up at run time. */
__attribute__((weak, visibility("default"))) int Py_IsInitialized(void);
__attribute__((weak, visibility("default"))) const char *Py_GetVersion(void);
__attribute__((weak, visibility("default"))) int Py_AddPendingCall(int (*function)(void *), void *argument);
__attribute__((weak, visibility("default"))) int PyRun_SimpleStringFlags(const char *code, void *flags);

static bool python_is_known(void)
{
    return Py_IsInitialized && Py_GetVersion && strncmp(Py_GetVersion(), "3.", 2) == 0 &&
           strtol(Py_GetVersion() + 2, NULL, 10) >= OLDEST_MINOR;
}

char *startup_answer_pythonpath(char *value)
{
    static char *answer; /* it must outlast the call */
    char folder[PATH_MAX];
    if (!python_is_known() || Py_IsInitialized() ||
        !loader_path_beside_us("cufence/python", folder, sizeof folder) || strchr(folder, ':') ||
        access(folder, X_OK) != 0)
        return value;
    bool has_own = value && *value;
    return asprintf(&answer, "%s%s%s", folder, has_own ? ":" : "", has_own ? value : "") < 0 ? value : answer;
}

/* Python reads the path from our memory, which spares quoting it. */
static int run_hook(void *package)
{
    char path[PATH_MAX], code[256];
    if (loader_path_beside_us("cufence/python/sitecustomize.py", path, sizeof path) &&
        access(path, R_OK) == 0) {
        snprintf(
            code, sizeof code,
            "__import__('runpy').run_path(__import__('os').fsdecode(__import__('ctypes').string_at(%p)), "
            "{'LATE_PACKAGE': '%s'})",
            (void *)path, (const char *)package);
        PyRun_SimpleStringFlags(code, NULL);
    }
    return 0;
}

void startup_adapt_late(const char *package)
{
    if (python_is_known() && Py_IsInitialized() && Py_AddPendingCall && PyRun_SimpleStringFlags)
        Py_AddPendingCall(run_hook, (void *)package);
}

int cufence_pool_plan(void)
{
    int version = 0;
    if (settings()->mode == MODE_RECORD || settings()->pools == POOLS_KEEP || !shim_bind() ||
        driver.cuDriverGetVersion(&version) != CUDA_SUCCESS)
        return PLAN_KEEP;
    return settings()->pools == POOLS_REPLACE && version >= STREAM_ORDERED_DRIVER ? PLAN_STREAM_ORDERED
                                                                                  : PLAN_UNCACHED;
}

void cufence_stand_in(void)
{
    heap_stand_in(job_heap);
}

void cufence_note_pool(const char *framework, const char *note, int is_checked)
{
    struct framework *known = frameworks_find(framework);
    if (known)
        frameworks_set_pool_note(known, strdup(note), is_checked);
}
