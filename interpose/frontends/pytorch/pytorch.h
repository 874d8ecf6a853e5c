/* What the library knows about PyTorch. */
#pragma once

#include "interpose/stacks/sites.h"
#include "shim/hooks.h"

#define PYTORCH_ALLOCATOR_LIBRARY "libc10_cuda"

enum {
    PYTORCH_ALIGNMENT = 16 /* of a tensor; the samples of all its operators run clean at this */
};

extern const struct stack_hints pytorch_stack_hints;

/* PyTorch is given another allocator by our answers to getenv, so that each tensor becomes a buffer. `value`
 * is the environment's own. */
char *pytorch_answer_getenv(const char *name, char *value) EXCLUDES(main_lock);
/* For the Python adapter: the enum pool_plan that was carried out. */
SHIM_EXPORT int cufence_pytorch_plan(void);

/* Before it benchmarks cuDNN, PyTorch's stream-ordered backend asks how much memory is free, allocates
 * exactly that and frees it untouched. Mapping it would take the whole GPU from every other process for a
 * while, so that one request is served with a single byte. The first function sees each answer to
 * cuMemGetInfo, and the second each stream-ordered allocation. */
void pytorch_told_free_memory(const struct site *site, size_t available);
size_t pytorch_size_to_serve(const struct site *site, size_t size);
