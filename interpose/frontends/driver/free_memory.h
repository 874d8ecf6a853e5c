#pragma once

#include <stddef.h>

/* Before it benchmarks cuDNN, PyTorch's stream-ordered backend asks how much memory is free, allocates
 * exactly that and frees it untouched. Mapping it would take the whole GPU from every other process for a
 * while, so that one request is served with a token size. Any other keeps its own. */
size_t free_memory_size_to_serve(size_t size);
