/* Devices, and the contexts on them. */
#pragma once

#include "tests/sim/entry.h"
#include "tests/sim/handle.h"
#include "tests/sim/settings.h"

/* An H100's. */
enum {
    MULTIPROCESSORS = 132,
    BLOCK_THREADS = 1024,
    BLOCK_DEPTH = 64,
    GRID_HEIGHT = 65535,
    MULTIPROCESSOR_THREADS = 2048,
    MULTIPROCESSOR_BLOCKS = 32,
    MULTIPROCESSOR_REGISTERS = 65536,
    MULTIPROCESSOR_SHARED = 233472,
    SHARED_DEFAULT = 49152,
    SHARED_OPT_IN = 232448,
    SHARED_RESERVED = 1024,
};

struct device {
    int physical; /* its number without CUDA_VISIBLE_DEVICES */
    int primary_users;
    uint64_t used;
    struct context *primary;
    struct pool *default_pool, *current_pool, *graph_pool;
};

struct context {
    struct handle handle;
    CUdevice device;
    uint64_t id;
    unsigned flags;
    bool alive;        /* the object outlives its destruction, as other threads may still have it current */
    uint32_t debugger; /* its object in the kernel module */
    struct context *peers[DEVICE_LIMIT * 4];
    struct arena *arena;
    struct stream *streams, *legacy;
    struct event *events;
    struct module *modules;
    struct context *owner;   /* of its memory, events and modules: itself, unless it is a green context */
    struct task *unfinished; /* oldest first */
    struct context *next;
};

extern struct context *context_all;

/* False when no device is visible. */
bool device_discover(void);
struct device *device_find(CUdevice device);
bool device_can_reach(CUdevice device, CUdevice other);
/* Takes from the device's memory; false when it has too little. */
bool device_take(CUdevice device, uint64_t bytes);
void device_give_back(CUdevice device, uint64_t bytes);

struct context *context_current(void);
/* The current context's owner. */
struct context *context_owner(void);
CUresult context_create_green(CUdevice device, struct context **made);
CUresult context_destroy_green(struct context *green);
/* Success for a live context; `context` may be NULL. */
CUresult context_check(const struct context *context);

bool peer_is_enabled(const struct context *context, const struct context *peer);
/* Ends peer access from and to this context. */
void peer_forget(struct context *context);
