/* Keeping version 0.1.0's `native:` suppression lines valid for tensors. It selected the cudaMallocAsync
 * backend, so two frames of that backend are part of the hash in each of those lines. */
#pragma once

#include "interpose/base/elf_file.h"

/* Finds those frames in libc10_cuda, and tells the suppressions. */
void old_places_find(const struct elf_file *file, const char *file_name);
