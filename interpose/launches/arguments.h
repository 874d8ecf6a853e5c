/* A launch's parameters as the kernel will see them, and a copy's ranges. */
#pragma once

#include "interpose/modules/kernels.h"

enum {
    ARGUMENTS_MOST_BYTES = 32764
};

struct arguments {
    const void *bytes;
    uint32_t size;
    void *spill; /* from malloc, for parameters that do not fit below */
    _Alignas(8) char storage[4096];
};

/* From either way of passing them. Empty if the layout is needed and not known. */
void arguments_gather(struct arguments *arguments, const struct kernel *kernel, void **params, void **extra);
void arguments_release(struct arguments *arguments);

/* From the first byte to the last that a pitched range touches. */
uint64_t arguments_extent(uint64_t width, uint64_t height, uint64_t depth, uint64_t pitch,
                          uint64_t layer_height);
struct journal_copy arguments_of_copy(const CUDA_MEMCPY3D *copy);
struct journal_copy arguments_of_memset(const CUDA_MEMSET_NODE_PARAMS *memset);
