#include "interpose/frontends/frameworks.h"

struct framework jax_framework = {
    .name = "JAX",
    .library = "/xla_cuda_plugin",
    .pool_note = "JAX kept its own allocator; if that is a pool, arrays inside it are unchecked.",
};
