#include "shim/exports.h"

#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>

#include "interpose/base/hot.h"
#include "shim/hooks.h"

_Thread_local struct shim_call shim_call;

enum route {
    TO_HOOK,
    TO_DRIVER,
    NO_DRIVER
};

/* A call made from inside a hook comes from the driver or from another interposer, and is not the job's. */
HOT_PATH static enum route enter(const char *name, const struct driver *via, const void *caller)
{
    static atomic_bool bound; /* which spares a call into another file */
    if (UNLIKELY(!bound)) {
        if (!driver_is_bound() && !shim_bind())
            return NO_DRIVER;
        bound = true;
    }
    if (UNLIKELY(shim_call.name || !hooks_active()))
        return TO_DRIVER;
    shim_call = (struct shim_call){.name = name, .via = via, .caller = caller, .jobs_errno = errno};
    return TO_HOOK;
}

/* False if the call is to be made again. */
OFTEN static bool leave(CUresult result)
{
    if (UNLIKELY(result != CUDA_SUCCESS) && hooks_failed(result, shim_call.attempt++))
        return false;
    shim_call.name = NULL;
    errno = shim_call.jobs_errno;
    return true;
}

#define DEFINE(symbol, base, table, direct, target, parameters, arguments)                  \
    static CUresult stand_in_##symbol parameters                                            \
    {                                                                                       \
        enum route route = enter(#base, &table, __builtin_return_address(0));               \
        if (UNLIKELY(route != TO_HOOK))                                                     \
            return route == TO_DRIVER ? direct.base arguments : CUDA_ERROR_NOT_INITIALIZED; \
        CUresult result;                                                                    \
        do                                                                                  \
            result = target arguments;                                                      \
        while (UNLIKELY(!leave(result)));                                                   \
        return result;                                                                      \
    }                                                                                       \
    SHIM_EXPORT __typeof__(base) symbol __attribute__((alias("stand_in_" #symbol)));

/* What a framework calls in every step. */
#define EVERY_STEP(name) OFTEN static __typeof__(name) stand_in_##name
EVERY_STEP(cuLaunchKernel);
EVERY_STEP(cuLaunchKernelEx);
EVERY_STEP(cuGraphLaunch);
EVERY_STEP(cuMemcpyHtoDAsync_v2);
EVERY_STEP(cuMemcpyDtoHAsync_v2);
EVERY_STEP(cuMemcpyDtoDAsync_v2);
EVERY_STEP(cuPointerGetAttribute);
EVERY_STEP(cuPointerGetAttributes);
EVERY_STEP(cuStreamIsCapturing);
EVERY_STEP(cuStreamWaitEvent);
EVERY_STEP(cuEventCreate);
EVERY_STEP(cuEventRecordWithFlags);
EVERY_STEP(cuEventQuery);
EVERY_STEP(cuEventSynchronize);
EVERY_STEP(cuEventDestroy_v2);

#define HOOK(name, ...) DEFINE(name, name, driver, driver_direct, hook_##name, __VA_ARGS__)
#define WATCH(name, ...) DEFINE(name, name, driver, driver_direct, driver.name, __VA_ARGS__)
#define HOOK_PT(name, suffix, ...) \
    HOOK(name, __VA_ARGS__)        \
    DEFINE(name##suffix, name, driver_per_thread, driver_direct_per_thread, hook_##name, __VA_ARGS__)
#define WATCH_PT(name, suffix, ...)                                                                 \
    WATCH(name, __VA_ARGS__)                                                                        \
    DEFINE(name##suffix, name, driver_per_thread, driver_direct_per_thread, driver_per_thread.name, \
           __VA_ARGS__)
#define CALL(name)
#include "shim/entry_points.h"

static const struct {
    const char *name;
    void *stand_in;
    const void *next, *direct; /* where the tables keep the real function */
} rows[] = {
#define HOOK(name, ...) {#name, stand_in_##name, &driver.name, &driver_direct.name},
#define HOOK_PT(name, suffix, ...)                                                \
    HOOK(name, ){#name #suffix, stand_in_##name##suffix, &driver_per_thread.name, \
                 &driver_direct_per_thread.name},
#define WATCH HOOK
#define WATCH_PT HOOK_PT
#define CALL(name)
#include "shim/entry_points.h"
};
enum {
    ROW_COUNT = sizeof rows / sizeof *rows
};

void *exports_find(const char *name)
{
    for (size_t i = 0; i < ROW_COUNT; i++)
        if (strcmp(rows[i].name, name) == 0)
            return rows[i].stand_in;
    return NULL;
}

/* By address, not by name and version: a variant that we do not know then passes through by itself. */
void *shim_substitute(void *function)
{
    for (size_t i = 0; i < ROW_COUNT; i++)
        if (memcmp(rows[i].direct, &function, sizeof function) == 0 ||
            memcmp(rows[i].next, &function, sizeof function) == 0)
            return rows[i].stand_in;
    return function;
}

CUresult hook_cuGetProcAddress(const char *name, void **found, int version, cuuint64_t flags)
{
    CUresult result = driver.cuGetProcAddress(name, found, version, flags);
    if (result == CUDA_SUCCESS && found)
        *found = shim_substitute(*found);
    return result;
}

CUresult hook_cuGetProcAddress_v2(const char *name, void **found, int version, cuuint64_t flags,
                                  CUdriverProcAddressQueryResult *status)
{
    CUresult result = driver.cuGetProcAddress_v2(name, found, version, flags, status);
    if (result == CUDA_SUCCESS && found)
        *found = shim_substitute(*found);
    return result;
}
