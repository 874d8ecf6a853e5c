/* A seeded random program on the driver API. It prints all that it can observe, except addresses, ids and
 * time, so two runs of one seed must print the same. It has no races, whichever calls it is refused. */
#pragma once

#include <stddef.h>

#include "examples/driver/support.h"

enum {
    BUFFER_COUNT = 8,
    WINDOW = 4096 /* only this much at each end of a buffer is used */
};

enum {
    LEGACY,
    PER_THREAD,
    BLOCKING,
    FIRST,
    SECOND,
    STREAM_COUNT
};

enum memory {
    PLAIN,
    PITCHED,
    DEFAULT_POOL,
    OWN_POOL,
    MANAGED,
    PINNED
};

struct buffer {
    CUdeviceptr address; /* 0 if it is not allocated */
    size_t size;
    enum memory memory;
    int stream; /* all work on it comes before this stream's next */
};

extern struct program {
    bool legal; /* it makes no call that cufence should report */
    CUcontext context;
    CUmemoryPool default_pool, own_pool;
    CUstream streams[STREAM_COUNT];
    CUevent event;
    struct buffer buffers[BUFFER_COUNT];
} program;

/* Below the limit. */
size_t program_random(size_t limit);
#define PICK(...) (size_t[]){__VA_ARGS__}[program_random(sizeof(size_t[]){__VA_ARGS__} / sizeof(size_t))]
/* Prints the call's name and its result, which it returns. */
#define SHOW(call) program_show(#call, call)
CUresult program_show(const char *call, CUresult result);

/* Some live buffer, or NULL. */
struct buffer *buffers_pick(void);
/* Makes the buffer's work so far come before the stream's next, and returns the stream. */
CUstream buffers_hand_to(struct buffer *buffer, int stream);
/* The start of one of its two windows, and their size. */
CUdeviceptr buffers_window(const struct buffer *buffer);
size_t buffers_window_size(const struct buffer *buffer);
/* These two make the one call, with no regard for order. A new buffer must then be filled. */
void buffers_allocate(struct buffer *buffer, int stream);
void buffers_release(struct buffer *buffer, int stream);
void buffers_fill(struct buffer *buffer);
void buffers_print(struct buffer *buffer);

/* The steps. */
void buffers_step_allocate(void);
void buffers_step_free(void);
void buffers_step_misuse(void);
void work_step_write(void);
void work_step_copy(void);
void work_step_read(void);
void work_step_delay(void);
void work_step_wait(void);
void work_step_replace_stream(void);
void queries_step_attributes(void);
void queries_step_others(void);
void queries_step_sync_memops(void);
void captures_step(void);

/* Everything about an address in or beside the buffer. */
void queries_print(const struct buffer *buffer, size_t offset);
