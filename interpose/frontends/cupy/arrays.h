/* For the Python adapter. CuPy's pool keeps its books on unbacked segments, and each array's memory comes
 * from here. */
#pragma once

#include <stdint.h>

#include "interpose/base/lock.h"
#include "shim/hooks.h"

/* 0 if the heap cannot serve it. */
SHIM_EXPORT uint64_t cufence_cupy_allocate(int device, CUstream stream, uint64_t size) EXCLUDES(main_lock);
SHIM_EXPORT void cufence_cupy_free(uint64_t address) EXCLUDES(main_lock);
/* The pool has given back one of the stream's segments. With its last goes what was allocated in captures. */
SHIM_EXPORT void cufence_cupy_give_back(int device, CUstream stream, bool last) EXCLUDES(main_lock);
