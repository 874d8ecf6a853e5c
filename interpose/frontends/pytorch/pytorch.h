/* What the driver's hooks need to know about PyTorch. native.h explains how we stand behind its allocator. */
#pragma once

#include "interpose/stacks/sites.h"

#define PYTORCH_ALLOCATOR_LIBRARY "libc10_cuda"
#define PYTORCH_POOL_KEPT "PyTorch kept its own pool, so tensors inside it are unchecked."

enum {
    PYTORCH_ALIGNMENT = 16 /* of a tensor; the samples of all its operators run clean at this */
};

/* A job may choose PyTorch's stream-ordered backend. Before it benchmarks cuDNN, that asks how much memory is
 * free, allocates exactly that and frees it untouched. Mapping it would take the whole GPU from every other
 * process for a while, so that one request is served with a single byte. The first function sees each answer
 * to cuMemGetInfo, and the second each stream-ordered allocation. */
void pytorch_told_free_memory(const struct site *site, size_t available);
size_t pytorch_size_to_serve(const struct site *site, size_t size);
