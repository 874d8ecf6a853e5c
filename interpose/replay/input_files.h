/* The files of saved inputs, beside the journal. */
#pragma once

#include <limits.h>

#include "interpose/base/lock.h"

struct input_file {
    int descriptor;
    char path[PATH_MAX];
};

/* `node` is 0 outside a graph. On failure these two set errno. */
bool input_files_create(struct input_file *file, uint64_t launch, uint64_t node) EXCLUDES(main_lock);
bool input_files_put(const struct input_file *file, const void *bytes, size_t size);
/* Follows any create. Unless the file is whole, this removes it and says why. */
void input_files_close(const struct input_file *file, bool whole, const char *symbol) EXCLUDES(main_lock);
/* Only the files of the newest few launches stay, and of those that evidence has kept. */
void input_files_end_launch(uint64_t launch) EXCLUDES(main_lock);
