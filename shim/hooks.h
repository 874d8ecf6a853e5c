/* What the shim needs from the rest of the library, and the little that it offers in return. */
#pragma once

#include "shim/driver.h"

#define SHIM_EXPORT __attribute__((visibility("default")))

/* hook_<name> has the type of the function that it stands in for. */
#define HOOK(name, ...) __typeof__(name) hook_##name;
#define HOOK_PT(name, ...) __typeof__(name) hook_##name;
#define WATCH(...)
#define WATCH_PT(...)
#define CALL(name)
#include "shim/entry_points.h"

/* The job's call that this thread is in. */
struct shim_call {
    const char *name;         /* NULL outside any hook */
    const struct driver *via; /* the table through which a hook passes that call on */
    const void *caller;       /* where it returns to */
    uint64_t bytes;           /* of device memory that it asks for, if its hook has said */
    int jobs_errno;
    unsigned attempt; /* counted from 0 */
};
extern _Thread_local struct shim_call shim_call;

/* False when every call must go straight to the driver. */
bool hooks_active(void);
/* Sees each failure before the job does. True asks for the call to be made again. */
bool hooks_failed(CUresult result, unsigned attempt);
/* Passes an ioctl on to `next`. */
int hooks_ioctl(int descriptor, unsigned long request, void *argument, int (*next)(int, unsigned long, ...));
/* The answer to getenv for a name that starts with PYT, given the environment's own. */
char *hooks_getenv(const char *name, char *value);

/* What to give a job that has looked up optixQueryFunctionTable, and would have got `real`. */
void *hooks_optix_query(void *real);

/* Loads the driver if the job has not. */
bool shim_bind(void);
/* Our stand-in for one of the driver's functions, or the function itself where we have none. */
void *shim_substitute(void *function);
