/* CU_POINTER_ATTRIBUTE_SYNC_MEMOPS on the heap's memory, which the driver knows nothing of. */
#pragma once

#include <stdatomic.h>

#include "interpose/base/lock.h"
#include "shim/driver.h"

/* Whether the job has ever set it. */
extern atomic_bool pointers_any_sync_memops;
/* For one end of a copy. A memset's other end is 0. */
bool pointers_has_sync_memops(CUdeviceptr address, CUdeviceptr other_end) EXCLUDES(main_lock);
