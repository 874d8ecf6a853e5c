/* With expandable_segments, the native allocator reserves addresses and maps pages into them by calls to the
 * driver. Its reservations are unbacked segments too, and its pages are only handles that we make up. */
#pragma once

#include <stdbool.h>

#include "interpose/base/lock.h"
#include "shim/driver.h"

/* The driver's hooks offer each call to these. False means that it is not the allocator's, and goes on to the
 * driver. */
bool expandable_reserve(CUdeviceptr *made, size_t size, CUresult *result) EXCLUDES(main_lock);
bool expandable_free(CUdeviceptr address) EXCLUDES(main_lock);
bool expandable_create(CUmemGenericAllocationHandle *made, size_t size, const CUmemAllocationProp *properties,
                       CUresult *result) EXCLUDES(main_lock);
bool expandable_release(CUmemGenericAllocationHandle pages);
bool expandable_map(CUdeviceptr address, size_t size, CUmemGenericAllocationHandle pages, CUresult *result)
    EXCLUDES(main_lock);
bool expandable_unmap(CUdeviceptr address) EXCLUDES(main_lock);
bool expandable_is_made_up(CUmemGenericAllocationHandle pages);
