#include "interpose/frontends/drjit/drjit.h"

#include <stdio.h>
#include <string.h>

#include "interpose/base/settings.h"
#include "interpose/frontends/drjit/install.h"
#include "interpose/frontends/frameworks.h"
#include "interpose/lifecycle/lifecycle.h"

#define HIDDEN "so use after free, and overruns within a size's rounding to a power of two, are unchecked."

struct framework drjit_framework = {
    .name = "Dr.Jit",
    .library = "/libdrjit-core",
    .versioned_library = "libdrjit-core",
    .pool_note = "Dr.Jit kept its own pool, " HIDDEN,
};

void drjit_driver_ready(const void *caller)
{
    static char refusal[256];
    struct loaded_object library;
    if (!loader_object_at((uintptr_t)caller, &library) || !strstr(library.path, drjit_framework.library))
        return;
    if (settings()->mode != MODE_RECORD && settings()->pools != POOLS_KEEP) {
        const char *problem = install_in_drjit(&library);
        if (problem)
            snprintf(refusal, sizeof refusal, "Dr.Jit kept its own pool because %s, " HIDDEN, problem);
        frameworks_set_pool_note(&drjit_framework,
                                 problem ? refusal : "Each of Dr.Jit's arrays was a buffer of its own.",
                                 !problem);
    }
    if (lifecycle_started())
        frameworks_note_pools();
}
