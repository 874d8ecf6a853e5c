/* cuIpc* for our buffers, between two processes under cufence. The driver shares mapped memory only by
 * descriptor, so our handle names a socket at which the owner gives that out, to processes of the same user.
 */
#pragma once

#include "interpose/devices/contexts.h"

/* For a live buffer from cuMemAlloc that holds the address. */
CUresult ipc_export(uint64_t address, CUipcMemHandle *handle) EXCLUDES(main_lock);
bool ipc_is_our_handle(const CUipcMemHandle *handle);
CUresult ipc_open(const CUipcMemHandle *handle, struct context *context, uint32_t site, CUdeviceptr *address)
    EXCLUDES(main_lock);
/* False if ipc_open did not give this address. */
bool ipc_close(CUdeviceptr address, uint32_t site) EXCLUDES(main_lock);

struct imported {
    struct context *context;
    bool sync_memops;
};
/* The import whose mapping holds the address, or NULL. The buffer itself is a foreign one. */
struct imported *ipc_find(CUdeviceptr address) REQUIRES(main_lock);
