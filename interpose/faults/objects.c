#include "interpose/faults/objects.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "interpose/base/loader.h"
#include "interpose/base/metadata.h"
#include "interpose/base/thread.h"
#include "interpose/base/time.h"
#include "interpose/heap/heap.h"
#include "interpose/journal/file.h"
#include "interpose/stacks/python.h"

#define WAIT_FOR_GIL SECOND
#define WAIT_FOR_SCRIPTS (6 * SECOND)

enum {
    MOST_BYTES_ADDED = 16 << 20
};

/* Weak, so that the loader binds them where a Python is linked in. */
#define PYTHON_API __attribute__((weak, visibility("default")))
PYTHON_API int Py_IsInitialized(void);
PYTHON_API int PyGILState_Ensure(void);
PYTHON_API void PyGILState_Release(int state);
PYTHON_API void *PyEval_SaveThread(void);
PYTHON_API void PyEval_RestoreThread(void *thread);
PYTHON_API void *PyThreadState_GetUnchecked(void);
PYTHON_API void *_PyThreadState_UncheckedGet(void); /* NOLINT: its name before 3.13 */
PYTHON_API int PyRun_SimpleStringFlags(const char *code, void *flags);

static _Atomic enum {
    IDLE,
    WANTS_GIL,
    RUNNING
} helper;

static bool python_runs(void)
{
    return (PyThreadState_GetUnchecked || _PyThreadState_UncheckedGet) && Py_IsInitialized();
}

/* PyGILState_Check always says yes once there has been a second interpreter. */
static bool holds_gil(void)
{
    void *running = PyThreadState_GetUnchecked ? PyThreadState_GetUnchecked() : _PyThreadState_UncheckedGet();
    return running && (uintptr_t)running == python_this_thread();
}

void *objects_release_gil(const char *call)
{
    bool is_launch = call && (strstr(call, "LaunchKernel") || strstr(call, "GraphLaunch"));
    return is_launch && python_runs() && holds_gil() ? PyEval_SaveThread() : NULL;
}

void objects_retake_gil(void *released)
{
    if (released)
        PyEval_RestoreThread(released);
}

/* Python reads the path from our memory, which spares quoting it. */
static void *run_scripts(void *unused)
{
    char path[PATH_MAX], code[320];
    pthread_detach(pthread_self());
    if (loader_path_beside_us("cufence/python/cufence_objects.py", path, sizeof path) &&
        access(path, R_OK) == 0 && python_runs()) {
        snprintf(code, sizeof code,
                 "(lambda path: exec(__import__('pathlib').Path(path).read_bytes(), {'__file__': path, "
                 "'__name__': 'cufence'}))(__import__('os').fsdecode(__import__('ctypes').string_at(%p)))",
                 (void *)path);
        int state = PyGILState_Ensure();
        helper = RUNNING;
        PyRun_SimpleStringFlags(code, NULL);
        PyGILState_Release(state);
    }
    helper = IDLE;
    return unused;
}

void objects_describe(void)
{
    pthread_t thread;
    if (metadata_avoid_malloc || helper != IDLE || !python_runs() || holds_gil())
        return;
    helper = WANTS_GIL;
    if (!thread_start(&thread, "cufence-objects", run_scripts))
        helper = IDLE;
    for (struct deadline deadline = time_deadline(WAIT_FOR_GIL);
         helper == WANTS_GIL && time_pause(&deadline);)
        continue;
    for (struct deadline deadline = time_deadline(WAIT_FOR_SCRIPTS);
         helper == RUNNING && python_runs() && time_pause(&deadline);)
        continue;
}

uint64_t cufence_buffer_at(uint64_t address, uint64_t bounds[2])
{
    struct heap_buffer found = {0};
    lock_take(&main_lock);
    bool known = heap_find(job_heap, address, &found);
    lock_drop(&main_lock);
    bounds[0] = found.newest.address;
    bounds[1] = found.newest.size;
    return known && !found.newest.died && address - bounds[0] < bounds[1] ? found.newest.id : 0;
}

void cufence_add_to_journal(const char *key, const char *text)
{
    static _Atomic size_t added;
    if (atomic_fetch_add(&added, strlen(text)) + strlen(text) <= MOST_BYTES_ADDED)
        file_trailer(key, text, strlen(text));
}
