/* C++ names of kernels and functions, for people. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tools/text/arena.h"

/* Returns `symbol` itself when it is NULL, not mangled, or too large or too slow to expand. Call it from one
 * thread only: its time limit uses SIGVTALRM. */
const char *kernel_name_demangle(struct arena *arena, const char *symbol);

/* Without return type, parameters and template arguments, except the functor that tells generic kernels
 * apart: "vectorized_elementwise_kernel<CUDAFunctor_add>". NULL gives NULL. */
const char *kernel_name_shorten(struct arena *arena, const char *demangled);

/* Whether a name, mangled or not, is that of one of NCCL's collectives. It may be NULL. */
bool kernel_name_is_collective(const char *name);
/* Whether the kernel cannot run without other processes: a collective, or one of NVSHMEM's. */
bool kernel_name_needs_peers(const char *name);
/* Whether it is the call of OptiX's that stands for its kernels. */
bool kernel_name_is_optix(const char *name);

struct named_tile {
    unsigned count; /* 0 when the name has none */
    uint32_t edges[3];
    uint32_t cluster; /* blocks that work on neighbouring tiles together; 0 when there is one */
};

/* The block's tile as CUTLASS, cuBLAS and cuDNN spell it in a demangled name, which may be NULL. */
struct named_tile kernel_name_tile(const char *demangled);
