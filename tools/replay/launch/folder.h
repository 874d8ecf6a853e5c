/* The launch as files in a report's folder; docs/confirm.md gives the format. */
#pragma once

#include "interpose/shared/image/span.h"
#include "tools/replay/launch/launch.h"

enum {
    FOLDER_FORMAT = 1
};

bool folder_is_one(struct arena *arena, const char *path);
/* Each returns NULL, or the cause of the failure. Nothing that is read is trusted. */
const char *folder_read(struct arena *arena, const char *path, struct launch *launch);
/* The same, with the text of launch.json at hand. */
const char *folder_parse(struct arena *arena, const char *path, struct span text, struct launch *launch);
const char *folder_write_launch(struct arena *arena, const char *path, const struct launch *launch);
/* What a folder says of a buffer: the kernel's own name and type for it, and none of the job's names. */
struct buffer_facts folder_kept_facts(const struct launch_buffer *buffer);
/* Writes one file into the folder. Fails if it exists. */
const char *folder_put(struct arena *arena, const char *path, const char *name, const void *bytes,
                       size_t size);
