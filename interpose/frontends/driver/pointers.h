/* CU_POINTER_ATTRIBUTE_SYNC_MEMOPS on the heap's memory, which the driver knows nothing of. */
#pragma once

#include <stdatomic.h>

#include "interpose/base/lock.h"
#include "shim/driver.h"

/* Whether the job has ever set it. */
extern atomic_bool pointers_any_sync_memops;
bool pointers_has_sync_memops(CUdeviceptr address) EXCLUDES(main_lock);
