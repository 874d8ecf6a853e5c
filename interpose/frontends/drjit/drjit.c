#include "interpose/frontends/frameworks.h"

struct framework drjit_framework = {
    .name = "Dr.Jit",
    .library = "/libdrjit-core",
    .versioned_library = "libdrjit-core",
    .pool_note = "Dr.Jit keeps its own pool, in sizes rounded up to a power of two: overruns within that "
                 "rounding, and use after free, go unseen. OptiX launches are not recorded.",
};
