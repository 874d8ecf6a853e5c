/* The simulated driver's exports. One lock guards all of its state: an entry point holds it from start to
 * end, except while it waits in queue.c. Every other function here expects it held.
 *
 *   ENTRY(name, version, needs, (type, parameter)...) { body }
 *   ENTRY_PT(name, suffix, version, needs, (type, parameter)...) { body }    also the per-thread twin
 *
 * `version` is the CUDA release that brought this variant, which is how cuGetProcAddress chooses. */
#pragma once

#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum entry_needs {
    BEFORE_INIT = 0,
    AFTER_INIT = 1,
    HEALTHY = 2 | AFTER_INIT, /* returns the sticky error */
    IN_CONTEXT = 4 | HEALTHY,
    UNSAFE = 8, /* "potentially unsafe" during a capture */
};

struct entry {
    const char *name;
    void (*function)(void);
    int version;
    unsigned needs;
    bool per_thread;
    uint64_t calls;
};

struct caller {
    uint64_t id;
    bool per_thread; /* the null stream is the per-thread one in this call */
    bool in_callback;
};

extern pthread_mutex_t entry_mutex;
extern _Thread_local struct caller entry_caller;
extern struct entry *const __start_sim_entries[], *const __stop_sim_entries[];

/* The body runs only if entry_begin succeeds; entry_return follows either way. */
CUresult entry_begin(struct entry *entry);
CUresult entry_return(const struct entry *entry, CUresult result);
/* For what is not an entry point. False in a child forked after cuInit, where the lock is lost. */
bool entry_lock(void);
CUresult entry_end(CUresult result);
/* Whether `name` is this export's, with or without its version and per-thread suffixes. */
bool entry_is_named(const struct entry *entry, const char *name);

/* Zeroed memory, and a copy. Both abort when there is none. */
void *entry_allocate(size_t size) __attribute__((returns_nonnull));
void *entry_duplicate(const void *bytes, size_t size) __attribute__((returns_nonnull));

/* Sets an optional output. */
#define GIVE(output, value)      \
    do {                         \
        if (output)              \
            *(output) = (value); \
    } while (0)

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* clang-format off */
#define EACH_1(f, x) f x
#define EACH_2(f, x, ...) f x, EACH_1(f, __VA_ARGS__)
#define EACH_3(f, x, ...) f x, EACH_2(f, __VA_ARGS__)
#define EACH_4(f, x, ...) f x, EACH_3(f, __VA_ARGS__)
#define EACH_5(f, x, ...) f x, EACH_4(f, __VA_ARGS__)
#define EACH_6(f, x, ...) f x, EACH_5(f, __VA_ARGS__)
#define EACH_7(f, x, ...) f x, EACH_6(f, __VA_ARGS__)
#define EACH_8(f, x, ...) f x, EACH_7(f, __VA_ARGS__)
#define EACH_9(f, x, ...) f x, EACH_8(f, __VA_ARGS__)
#define EACH_10(f, x, ...) f x, EACH_9(f, __VA_ARGS__)
#define EACH_11(f, x, ...) f x, EACH_10(f, __VA_ARGS__)
#define EACH_PICK(a, b, c, d, e, f, g, h, i, j, k, count, ...) EACH_##count
#define EACH(f, ...) EACH_PICK(__VA_ARGS__, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)(f, __VA_ARGS__)
#define AS_PARAMETER(type, name) type name
#define AS_ARGUMENT(type, name) name

#define ENTRY_EXPORT(name, body, version, needs, per_thread, ...)                                          \
    __attribute__((visibility("default"))) CUresult name(EACH(AS_PARAMETER, __VA_ARGS__));                 \
    static struct entry name##_entry = {#name, (void (*)(void))name, version, needs, per_thread, 0};       \
    static struct entry *const name##_row __attribute__((section("sim_entries"), used)) = &name##_entry;   \
    CUresult name(EACH(AS_PARAMETER, __VA_ARGS__))                                                         \
    {                                                                                                      \
        CUresult refusal = entry_begin(&name##_entry);                                                     \
        return entry_return(&name##_entry, refusal ? refusal : body(EACH(AS_ARGUMENT, __VA_ARGS__)));      \
    }

#define ENTRY(name, version, needs, ...)                                    \
    static CUresult name##_body(EACH(AS_PARAMETER, __VA_ARGS__));           \
    ENTRY_EXPORT(name, name##_body, version, needs, false, __VA_ARGS__)     \
    static CUresult name##_body(EACH(AS_PARAMETER, __VA_ARGS__))

#define ENTRY_PT(name, suffix, version, needs, ...)                             \
    static CUresult name##_body(EACH(AS_PARAMETER, __VA_ARGS__));               \
    ENTRY_EXPORT(name, name##_body, version, needs, false, __VA_ARGS__)         \
    ENTRY_EXPORT(name##suffix, name##_body, version, needs, true, __VA_ARGS__)  \
    static CUresult name##_body(EACH(AS_PARAMETER, __VA_ARGS__))
/* clang-format on */

/* A parameter that the model has no use for. */
#define IGNORED __attribute__((unused))
