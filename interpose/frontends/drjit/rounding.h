/* Stand-ins for the two operations of Dr.Jit's that use a block beyond the end of its array. */
#pragma once

#include "interpose/base/lock.h"
#include "interpose/frontends/drjit/native.h"

/* Moving an array, as .numpy() does, copies its whole block. */
CUresult rounding_copy(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) EXCLUDES(main_lock);
/* compress() fills its mask with zeros up to a whole tile, so it gets a longer copy. */
uint32_t rounding_compress(void *state, const void *mask, uint32_t size, void *indices) EXCLUDES(main_lock);
