#include "shim/exports.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>

#include "shim/hooks.h"

_Thread_local struct shim_call shim_call;

/* A call made from inside a hook comes from the driver or from another interposer, and is not the job's. */
#define DEFINE(symbol, base, table, direct, target, parameters, arguments)             \
    static CUresult stand_in_##symbol parameters                                       \
    {                                                                                  \
        if (!driver_is_bound() && !shim_bind())                                        \
            return CUDA_ERROR_NOT_INITIALIZED;                                         \
        if (shim_call.name || !hooks_active())                                         \
            return direct.base arguments;                                              \
        int saved_errno = errno;                                                       \
        unsigned attempt = 0;                                                          \
        CUresult result;                                                               \
        shim_call = (struct shim_call){#base, &table, __builtin_return_address(0), 0}; \
        do                                                                             \
            result = target arguments;                                                 \
        while (result != CUDA_SUCCESS && hooks_failed(result, attempt++));             \
        shim_call.name = NULL;                                                         \
        errno = saved_errno;                                                           \
        return result;                                                                 \
    }                                                                                  \
    SHIM_EXPORT __typeof__(base) symbol __attribute__((alias("stand_in_" #symbol)));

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
