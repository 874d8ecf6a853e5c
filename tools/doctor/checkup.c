#include "tools/doctor/checkup.h"

#include <dlfcn.h>

#include "tools/doctor/remedy.h"
#include "tools/doctor/runner.h"
#include "tools/doctor/sources.h"
#include "tools/job/preload.h"
#include "tools/text/text.h"

void checkup_add(struct checkup *checkup, check_list *list, struct check check)
{
    *LIST_ADD(&checkup->arena, list) = check;
}

static void check_library(struct checkup *checkup)
{
    checkup->library = preload_find_library(&checkup->arena);
    checkup_add(checkup, &checkup->setup,
                checkup->library ? (struct check){"library", CHECK_OK, checkup->library, NULL}
                                 : (struct check){"library", CHECK_PROBLEM, "libcufence.so was not found",
                                                  "Keep bin/cufence and lib/libcufence.so in one tree."});
}

/* Looks where the library does: for a bundled copy first, then the system's. */
static void check_libunwind(struct checkup *checkup)
{
    const char *library = checkup->library ? checkup->library : "/";
    const char *bundled = arena_printf(&checkup->arena, "%.*scufence/libunwind.so.8",
                                       (int)(text_file_name(library) - library), library);
    void *handle = checkup->library ? dlopen(bundled, RTLD_NOW | RTLD_LOCAL) : NULL;
    handle = handle ? handle : dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    void *function = handle ? dlsym(handle, "unw_backtrace") : NULL;
    Dl_info found;
    checkup_add(
        checkup, &checkup->setup,
        function && dladdr(function, &found)
            ? (struct check){"libunwind", CHECK_OK, arena_copy(&checkup->arena, found.dli_fname), NULL}
            : (struct check){"libunwind", CHECK_NOTE, "libunwind.so.8 was not found",
                             "Install libunwind8; without it, native stacks cost more time."});
}

static void check_driver(struct checkup *checkup)
{
    struct arena *arena = &checkup->arena;
    struct probe_result result =
        runner_run(arena, &(struct probe_request){"survey", .seconds = checkup->seconds});
    const char *missing = runner_failure(arena, &result, "driver"),
               *failure = runner_failure(arena, &result, "start"),
               *version = json_string_value(json_object_get(result.output, "version")),
               *path = json_string_value(json_object_get(result.output, "path"));
    if (!failure && !json_object_get(result.output, "devices"))
        failure = result.ending;
    struct check check = {"driver", CHECK_PROBLEM, missing, REMEDY_NO_DRIVER};
    if (!missing) {
        check.state = failure ? CHECK_PROBLEM : CHECK_OK;
        check.detail =
            arena_printf(arena, "CUDA %s, %s%s%s", version ? version : "of an unknown version",
                         path ? path : "libcuda.so.1", failure ? ": " : "", failure ? failure : "");
        check.remedy = failure ? remedy_for(failure) : NULL;
    }
    checkup_add(checkup, &checkup->setup, check);
    checkup->survey = result.output;
    checkup->simulated = json_is_true(json_object_get(result.output, "simulated"));
}

/* The device probe's steps, in its order. A step with no remedy is essential: its failure is a problem, not a
 * note. */
static const struct step {
    const char *step, *name, *passed, *remedy;
} context = {"context", "context", "made, and its memory holds what is written", NULL},
  guard_pages =
      {"guard_pages", "guard_pages", "a page was mapped before unmapped addresses",
       "Only redzones are left, which miss reads. On a vGPU, enable unified memory; else update the "
       "driver."},
  stream_ordered = {"stream_ordered", "stream_ordered", "memory was allocated and freed in stream order",
                    "Run with --pools uncached, or use a driver for CUDA 11.2 or later."},
  load = {"load", "kernel", NULL,
          "Redzones are checked by copies, which is slower. Build cufence with an nvcc that is no newer than "
          "the driver."},
  kernel = {"kernel", "kernel", "painted redzones and found the planted byte", NULL};

static bool check_step(struct checkup *checkup, check_list *checks, const struct probe_result *result,
                       const struct step *step)
{
    const char *failure = runner_failure(&checkup->arena, result, step->step);
    /* A step that is missing hung or crashed, which is a problem even if the step is optional. */
    bool optional = step->remedy && json_object_get(result->output, step->step);
    if (failure)
        checkup_add(checkup, checks,
                    (struct check){step->name, optional ? CHECK_NOTE : CHECK_PROBLEM, failure,
                                   optional ? step->remedy : remedy_for(failure)});
    else if (step->passed)
        checkup_add(checkup, checks, (struct check){step->name, CHECK_OK, step->passed, NULL});
    return !failure;
}

static size_t count_in(const check_list *checks, enum check_state state)
{
    size_t count = 0;
    LIST_EACH (check, checks)
        count += check->state == state;
    return count;
}

static void check_device(struct checkup *checkup, int index, check_list *checks)
{
    struct probe_result result =
        runner_run(&checkup->arena, &(struct probe_request){"device", index, .seconds = checkup->seconds});
    bool guarded =
        check_step(checkup, checks, &result, &context) && check_step(checkup, checks, &result, &guard_pages);
    if (!count_in(checks, CHECK_PROBLEM))
        check_step(checkup, checks, &result, &stream_ordered);
    if (!count_in(checks, CHECK_PROBLEM) && check_step(checkup, checks, &result, &load))
        check_step(checkup, checks, &result, &kernel);
    if (guarded && !count_in(checks, CHECK_PROBLEM) && checkup->guarded_device < 0)
        checkup->guarded_device = index;
    json_decref(result.output);
}

void checkup_run(struct checkup *checkup)
{
    checkup->guarded_device = -1;
    check_library(checkup);
    check_libunwind(checkup);
    check_driver(checkup);
    json_t *devices = json_object_get(checkup->survey, "devices");
    for (size_t index = 0; index < json_array_size(devices); index++) {
        struct checkup_device *device = LIST_ADD(&checkup->arena, &checkup->devices);
        device->facts = json_array_get(devices, index);
        check_device(checkup, (int)index, &device->checks);
    }
    sources_check(checkup);
}

size_t checkup_count(const struct checkup *checkup, enum check_state state)
{
    size_t count = count_in(&checkup->setup, state) + count_in(&checkup->sources, state);
    LIST_EACH (device, &checkup->devices)
        count += count_in(&device->checks, state);
    return count;
}

void checkup_release(struct checkup *checkup)
{
    json_decref(checkup->survey);
    arena_release(&checkup->arena);
}
