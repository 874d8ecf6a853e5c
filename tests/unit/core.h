/* The library's lower layers, set up inside a test on the simulated driver. No hook is in between. */
#pragma once

#include "interpose/heap/heap.h"
#include "interpose/timeline/streams.h"

#include "examples/driver/support.h"
#include "tests/support/suite.h"

/* Opens a journal in the test's folder, and returns device 0's primary context, which is current. */
struct context *core_start(void);
struct stream *core_stream(unsigned flags);
struct heap *core_heap(struct heap_config config);
/* Keeps the stream busy until core_release, and returns the fence behind that work, which has no mark. */
struct fence core_hold(struct stream *stream) EXCLUDES(main_lock);
void core_release(void);
/* How often a function of the driver has been called. */
uint64_t core_calls(const char *function);

/* The value of an expression that needs main_lock. */
#define LOCKED(expression)                 \
    ({                                     \
        lock_take(&main_lock);             \
        __auto_type value_ = (expression); \
        lock_drop(&main_lock);             \
        value_;                            \
    })
