/* This process's address space: what is loaded where, and reading it without risk. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "interpose/base/lock.h"

/* False if any of it is not readable. */
bool loader_peek(void *to, uintptr_t from, size_t size);

struct loaded_object {
    const char *path; /* the loader's own text, valid while the object stays loaded */
    uintptr_t base;   /* what the loader added to its addresses */
};

bool loader_object_at(uintptr_t address, struct loaded_object *object) EXCLUDES(main_lock);
/* The first whose file name starts so. */
bool loader_object_named(const char *start, struct loaded_object *object) EXCLUDES(main_lock);
void loader_each_object(void (*visit)(const char *path, void *data), void *data) EXCLUDES(main_lock);

/* Calls `use` if all these bytes came from one object's file. No object is unloaded meanwhile. */
bool loader_with_bytes(const void *start, size_t size,
                       void (*use)(const struct loaded_object *object, void *data), void *data)
    EXCLUDES(main_lock) EXCLUDES(unwind_lock);

/* A path relative to the folder that holds this library. */
bool loader_path_beside_us(const char *relative, char *path, size_t size) EXCLUDES(main_lock);
/* A library for our use alone: the copy that came with us, else the system's. NULL if there is none. */
void *loader_open_private(const char *name) EXCLUDES(main_lock);

/* Looks through the object's read-only parts. */
bool loader_object_has_text(const struct loaded_object *object, const char *text) EXCLUDES(main_lock);

struct loader_patch {
    void **word; /* in an object's data, which the loader may have made read-only */
    void *value;
};
/* Makes all the changes, which are in one object, or none. */
bool loader_patch(const struct loader_patch *patches, size_t count) EXCLUDES(main_lock);
