#include "interpose/frontends/driver/call.h"

#include "interpose/base/settings.h"
#include "interpose/faults/calls.h"
#include "interpose/faults/faults.h"
#include "interpose/frontends/python/startup.h"
#include "interpose/frontends/pytorch/plan.h"
#include "interpose/lifecycle/lifecycle.h"
#include "interpose/redzones/scanner.h"
#include "interpose/shared/fault_record.h"
#include "interpose/timeline/captures.h"

enum {
    MOST_TRIMS = 3
};

RARE static void prepare_scanner(struct context *context) EXCLUDES(main_lock)
{
    struct context_scope scope;
    if (!contexts_enter(context, &scope))
        return;
    scanner_prepare(context);
    contexts_leave(&scope);
}

struct context *call_prepare(struct context *context)
{
    if (context && UNLIKELY(!scanner_is_prepared(context)) && settings()->mode != MODE_RECORD)
        prepare_scanner(context);
    return context;
}

OFF_PATH struct context *call_context(void)
{
    CUcontext handle = NULL;
    return driver.cuCtxGetCurrent(&handle) == CUDA_SUCCESS && handle && lifecycle_start()
               ? call_prepare(contexts_find(handle))
               : NULL;
}

HOT_PATH enum stream_state call_stream(CUstream handle, struct stream **stream)
{
    *stream = NULL;
    if (UNLIKELY(!(LIKELY(lifecycle_started()) || call_context()) || faults_happened()))
        return STREAM_UNTRACKED;
    enum stream_state state = streams_find(handle, VIA->per_thread, stream);
    if (*stream)
        call_prepare((*stream)->context);
    return state;
}

/* Devices in use are asked first, since the question makes the driver set a pool up. */
static struct pool *find_default_pool(CUmemoryPool handle)
{
    for (int round = 0; round < 2; round++)
        for (int index = 0; index < devices_count(); index++) {
            CUmemoryPool standard = NULL;
            lock_take(&main_lock);
            bool in_use = contexts_on(devices_at(index)) != NULL;
            lock_drop(&main_lock);
            if (in_use == (round == 0) &&
                driver.cuDeviceGetDefaultMemPool(&standard, index) == CUDA_SUCCESS && standard == handle)
                return heap_add_pool(job_heap, handle, devices_at(index));
        }
    return NULL;
}

struct pool *call_pool(CUmemoryPool handle)
{
    struct pool *pool = handle ? heap_find_pool(job_heap, handle) : NULL;
    return pool || !handle || !lifecycle_started() ? pool : find_default_pool(handle);
}

/* Freeing a null pointer does nothing, under the same rule as the real calls. */
bool call_is_forbidden_by_capture(void)
{
    return captures_are_open() && !heap_stands_in(job_heap) &&
           VIA->cuMemFree_v2(0) == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

void call_went_on(void)
{
    if (!calls_held)
        return;
    lock_take(&main_lock);
    calls_job_succeeded();
    lock_drop(&main_lock);
}

bool hooks_active(void)
{
    return !lifecycle_in_forked_child();
}

bool hooks_failed(CUresult result, unsigned attempt)
{
    if (result == CUDA_ERROR_NOT_READY || !lifecycle_started())
        return false;
    if (driver_error_is_sticky(result))
        faults_report(result, shim_call.name, faults_happened() ? 0 : sites_here()->id);
    if (result != CUDA_ERROR_OUT_OF_MEMORY || attempt >= MOST_TRIMS)
        return false;
    return heap_could_make_room(job_heap, call_context(), shim_call.bytes) &&
           ((!attempt && heap_trim(job_heap, NULL, TRIM_AT_ONCE)) || heap_trim(job_heap, NULL, TRIM_SOON));
}

int hooks_ioctl(int descriptor, unsigned long request, void *argument, int (*next)(int, unsigned long, ...))
{
    uint64_t began = time_steady();
    int result = next(descriptor, request, argument);
    if (result == 0)
        fault_record_watch(descriptor, request, argument, began);
    return result;
}

char *hooks_getenv(const char *name, char *value)
{
    return strcmp(name, "PYTHONPATH") == 0 ? startup_answer_pythonpath(value)
                                           : plan_answer_getenv(name, value);
}
