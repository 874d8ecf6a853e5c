/* Kernels, by launch handle: a CUfunction or a CUkernel. Records are never freed. */
#pragma once

#include "interpose/devices/contexts.h"
#include "interpose/shared/journal/format.h"

struct kernel {
    uint32_t id, image;
    const char *name;
    bool from_library; /* its handle is a CUkernel */
    bool layout_known;
    CUcontext context; /* NULL if it runs in any, or we do not know */
    uint32_t size;     /* of its parameters */
    uint32_t count;
    uint64_t stale_launches GUARDED_BY(main_lock); /* those that were given a freed buffer */
    _Atomic(CUfunction) function;                  /* as loaded where it first ran */
    struct kernel *older;
    struct journal_parameter parameters[];
};

/* NULL if nothing is known about the handle. */
struct kernel *kernels_find(CUfunction handle, const struct device *device) EXCLUDES(main_lock);
/* For work that reaches the GPU by another way, with one parameter of this size. NULL for want of memory. */
const struct kernel *kernels_outside_driver(const char *name, size_t size) EXCLUDES(main_lock);
/* Makes kernels_find faster, if there is other work to do first. */
void kernels_prefetch(CUfunction handle);
/* The CUfunction behind a handle, in the current context; loads it if need be. */
CUfunction kernels_function(const struct kernel *kernel, CUfunction handle) EXCLUDES(main_lock);
/* The job has got a handle from a module or library. `name` is NULL if it has only listed them. Drivers
 * before 12.3 give names in no other way, and none tells a handle's kind without a call that fails. */
void kernels_given(const void *handle, bool from_library, const void *container, const char *name)
    EXCLUDES(main_lock);
/* It is a CUkernel's function in this context. */
void kernels_given_function(CUfunction function, const void *kernel, CUcontext context) EXCLUDES(main_lock);
/* After an unload, any handle may come to mean another kernel. */
void kernels_forget_handles(void) EXCLUDES(main_lock);

/* The kernel whose code most likely holds this address, and the offset in it. */
const struct kernel *kernels_at(uint64_t pc, uint64_t *offset) REQUIRES(main_lock);
