/* The objects that a program may name. A stale or foreign handle is looked up, never followed. */
#pragma once

#include <stddef.h>
#include <uthash.h>

enum handle_kind {
    HANDLE_CONTEXT,
    HANDLE_STREAM,
    HANDLE_EVENT,
    HANDLE_POOL,
    HANDLE_PHYSICAL,
    HANDLE_MODULE,
    HANDLE_FUNCTION,
    HANDLE_LIBRARY,
    HANDLE_KERNEL,
    HANDLE_GRAPH,
    HANDLE_NODE,
    HANDLE_EXEC,
    HANDLE_LINK,
};

/* The first member of each such object, whose address is its handle. */
struct handle {
    const void *self;
    enum handle_kind kind;
    UT_hash_handle hh;
};

void *handle_create(enum handle_kind kind, size_t size) __attribute__((returns_nonnull));
void *handle_find(const void *handle, enum handle_kind kind);
/* Ends the handle but keeps the object. */
void handle_forget(void *object);
void handle_destroy(void *object);
