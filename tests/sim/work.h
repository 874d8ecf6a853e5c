/* What a device can be asked to do, and the queue that does it late. */
#pragma once

#include "tests/sim/device.h"

enum work_kind {
    WORK_NOTHING,
    WORK_KERNEL,
    WORK_COPY,
    WORK_MEMSET,
    WORK_HOST,
    WORK_WRITE,
    WORK_WAIT,
    WORK_ALLOCATE,
    WORK_FREE,
};

struct launch {
    CUfunction handle;
    const struct kernel *kernel;
    unsigned grid[3], block[3], shared;
};

struct word {
    uint64_t address, value;
    unsigned size, condition;
};

/* A value that owns `bytes` and one hold on `buffer`: whoever is given one clears it or passes it on. */
struct work {
    enum work_kind kind;
    struct context *context;
    uint8_t *bytes; /* a kernel's parameters, or a copy's staged source */
    size_t size;
    struct buffer *buffer;
    union {
        struct launch launch;
        struct {
            CUDA_MEMCPY3D shape;
            bool to_pageable, from_pageable;
        } copy;
        CUDA_MEMSET_NODE_PARAMS memset;
        CUDA_HOST_NODE_PARAMS host;
        struct word word;
    };
};

/* Queued work. It runs after the tasks that it follows, and never after a fault. */
struct task {
    struct work work;
    int references, waiting;
    bool finished;
    uint64_t number;
    uint64_t due, started, ended; /* in queue_now's nanoseconds */
    struct follower *followers;
    struct task *prev, *next;             /* among its context's unfinished */
    struct task *ready_prev, *ready_next; /* among those that wait for no other */
};

struct work work_duplicate(const struct work *work);
void work_clear(struct work *work);
/* Does the work, or raises a fault. False means not yet: call again later. */
bool work_run(struct task *task);

/* These check a request as the driver does at the call, and fill in `work`. */
CUresult copy_prepare(struct work *work, struct context *context, const CUDA_MEMCPY3D *shape, bool peer);
CUresult memset_prepare(struct work *work, struct context *context, const CUDA_MEMSET_NODE_PARAMS *shape);
CUresult launch_prepare_node(struct work *work, const CUDA_KERNEL_NODE_PARAMS *params);

void copy_run(const struct work *work);
void memset_run(const struct work *work);
/* These go through the MMU, and give false after a fault. `unit` is the size of `value` in bytes. */
bool memset_fill(const struct context *context, uint64_t address, uint64_t size, uint32_t value,
                 unsigned unit);
bool word_run(const struct work *work);

void queue_start(void);
uint64_t queue_now(void);
/* Lets other threads into the driver until that time, or until something changes. */
void queue_pause_until(uint64_t wake);
/* Create a task, say what it follows (NULL and finished tasks count for nothing), then submit it. The creator
 * holds one reference. */
struct task *queue_create(struct work work);
void queue_follow(struct task *task, struct task *earlier);
void queue_submit(struct task *task);
/* Moves the reference in `slot` to `task`. Either may be NULL. */
void queue_assign(struct task **slot, struct task *task);
void queue_drop(struct task *task);

/* These give up the lock, so any object but a context may be gone afterwards. They cover the work that was
 * queued before the call, and return the sticky error after a fault. */
CUresult queue_wait(struct task *task);
CUresult queue_wait_context(struct context *context);
CUresult queue_wait_device(CUdevice device);
