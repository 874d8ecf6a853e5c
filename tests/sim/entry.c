#include "tests/sim/entry.h"

#include "tests/checked/checked.h"
#include "tests/sim/device.h"
#include "tests/sim/fault.h"
#include "tests/sim/inject.h"
#include "tests/sim/inspect.h"
#include "tests/sim/settings.h"
#include "tests/sim/stream.h"

#include <stdio.h>

pthread_mutex_t entry_mutex = PTHREAD_MUTEX_INITIALIZER;
_Thread_local struct caller entry_caller;

static bool initialized, forked, torn_down;

static void mark_forked(void)
{
    forked = true;
}

static void tear_down(void)
{
    if (entry_lock())
        torn_down = true;
    entry_end(CUDA_SUCCESS);
}

bool entry_lock(void)
{
    if (forked)
        return false;
    pthread_mutex_lock(&entry_mutex);
    static uint64_t callers;
    if (!callers) {
        settings_read();
        inject_set_rules(settings.fail);
    }
    if (!entry_caller.id)
        entry_caller.id = ++callers;
    return true;
}

static CUresult check_needs(unsigned needs)
{
    if (needs & AFTER_INIT && !initialized)
        return CUDA_ERROR_NOT_INITIALIZED;
    CUresult result = (needs & HEALTHY) == HEALTHY ? fault_poll() : CUDA_SUCCESS;
    if (!result && (needs & IN_CONTEXT) == IN_CONTEXT)
        result = context_check(context_current());
    if (!result && needs & UNSAFE)
        result = capture_check_unsafe_call();
    return result;
}

#pragma weak cufence_test_driver_called

CUresult entry_begin(struct entry *entry)
{
    if (cufence_test_driver_called)
        cufence_test_driver_called(entry->name);
    if (!entry_lock())
        return entry->needs == BEFORE_INIT ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
    entry->calls++;
    entry_caller.per_thread = entry->per_thread;
    if (inject_is_absent(entry))
        return CUDA_ERROR_NOT_SUPPORTED;
    if (torn_down && entry->needs != BEFORE_INIT)
        return CUDA_ERROR_DEINITIALIZED;
    if (entry_caller.in_callback && entry->needs != BEFORE_INIT)
        return CUDA_ERROR_NOT_PERMITTED;
    CUresult result = inject_failure(entry);
    return result ? result : check_needs(entry->needs);
}

CUresult entry_end(CUresult result)
{
    if (!forked)
        pthread_mutex_unlock(&entry_mutex);
    return result;
}

/* A function that this driver lacks could not have been called. */
CUresult entry_return(const struct entry *entry, CUresult result)
{
    bool logged = result && result != CUDA_ERROR_NOT_READY && settings.log && !inject_is_absent(entry);
    FILE *log = logged ? fopen(settings.log, "ae") : NULL;
    if (log) {
        fprintf(log, "Returning %d from %s\n", result, entry->name);
        fclose(log);
    }
    return entry_end(result);
}

bool entry_is_named(const struct entry *entry, const char *name)
{
    size_t length = strlen(name);
    if (strncmp(entry->name, name, length) != 0)
        return false;
    return !entry->name[length] || (entry->name[length] == '_' && !strchr(name, '_'));
}

void *entry_allocate(size_t size)
{
    void *memory = calloc(1, size ? size : 1);
    if (!memory) {
        fputs("simulated driver: out of host memory\n", stderr);
        abort();
    }
    return memory;
}

void *entry_duplicate(const void *bytes, size_t size)
{
    void *copy = entry_allocate(size);
    return size ? memcpy(copy, bytes, size) : copy;
}

ENTRY(cuInit, 2000, BEFORE_INIT, (unsigned, flags))
{
    if (forked)
        return CUDA_ERROR_NOT_INITIALIZED;
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (initialized)
        return CUDA_SUCCESS;
    if (!device_discover())
        return CUDA_ERROR_NO_DEVICE;
    pthread_atfork(NULL, NULL, mark_forked);
    if (settings.teardown)
        atexit(tear_down);
    queue_start();
    initialized = true;
    return CUDA_SUCCESS;
}

uint64_t cufence_sim_calls(const char *name)
{
    uint64_t calls = 0;
    entry_lock();
    for (struct entry *const *row = __start_sim_entries; row != __stop_sim_entries; row++)
        if (entry_is_named(*row, name))
            calls += (*row)->calls;
    entry_end(CUDA_SUCCESS);
    return calls;
}
