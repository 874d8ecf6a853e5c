#include "interpose/frontends/frameworks.h"

struct framework cupy_framework = {
    .name = "CuPy",
    .library = "/cupy/cuda/memory.",
    .pool_note = "CuPy kept its own pool, so arrays inside it are unchecked.",
};
