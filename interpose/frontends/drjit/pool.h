/* Stand-ins for the parts of Dr.Jit's pool. Each array gets a buffer of its own size, while the pool keeps
 * its books as it does natively: its lists hold a placeholder for each block that they would have held. */
#pragma once

#include "interpose/base/lock.h"
#include "interpose/frontends/drjit/native.h"

void *pool_allocate(uint32_t backend, size_t size, bool shared) EXCLUDES(main_lock);
void pool_release(uint64_t list, void *block) EXCLUDES(main_lock);
CUresult pool_grow(CUdeviceptr *made, size_t size, CUstream stream) EXCLUDES(main_lock);
CUresult pool_shrink(CUdeviceptr block, CUstream stream) EXCLUDES(main_lock);

/* The size of the array that starts at the address; 0 unless it has a buffer of its own. */
uint64_t pool_array_size(uint64_t address) EXCLUDES(main_lock);
