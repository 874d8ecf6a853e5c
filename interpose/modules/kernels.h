/* Kernels, by launch handle: a CUfunction or a CUkernel. Records are never freed. None of this is locked. */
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
    uint64_t false_alarms;        /* Locked: launches that named a freed buffer */
    _Atomic(CUfunction) function; /* as loaded where it first ran */
    struct kernel *older;
    struct journal_parameter parameters[];
};

/* NULL if nothing is known about the handle. */
struct kernel *kernels_find(CUfunction handle, const struct device *device);
/* The CUfunction behind a handle, in the current context; loads it if need be. */
CUfunction kernels_function(const struct kernel *kernel, CUfunction handle);
/* The job has looked up a kernel. Drivers before 12.3 give names in no other way. */
void kernels_named(const void *handle, const void *holder, const char *name);
/* The job has asked for a CUkernel's function in this context. */
void kernels_named_like(const void *handle, const void *kernel, CUcontext context);
/* After an unload, any handle may come to mean another kernel. */
void kernels_forget_handles(void);

/* The kernel whose code most likely holds this address, and the offset in it. Locked. */
const struct kernel *kernels_at(uint64_t pc, uint64_t *offset);
