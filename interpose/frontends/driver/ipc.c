#include "interpose/ipc/ipc.h"
#include "interpose/base/lock.h"
#include "interpose/frontends/driver/call.h"
#include "interpose/heap/heap.h"
#include "interpose/lifecycle/lifecycle.h"

CUresult hook_cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address)
{
    lock_take(&main_lock);
    bool in_heap = heap_find(job_heap, address, &(struct heap_buffer){0});
    lock_drop(&main_lock);
    return in_heap ? ipc_export(address, handle) : VIA->cuIpcGetMemHandle(handle, address);
}

static CUresult open_handle(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags,
                            __typeof__(cuIpcOpenMemHandle_v2) *real)
{
    struct context *context = address && ipc_is_our_handle(&handle) ? call_context() : NULL;
    if (context && flags != CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)
        return CUDA_ERROR_INVALID_VALUE;
    return context ? ipc_open(&handle, context->owner, sites_here()->id, address)
                   : real(address, handle, flags);
}

CUresult hook_cuIpcOpenMemHandle(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags)
{
    return open_handle(address, handle, flags, VIA->cuIpcOpenMemHandle);
}

CUresult hook_cuIpcOpenMemHandle_v2(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags)
{
    return open_handle(address, handle, flags, VIA->cuIpcOpenMemHandle_v2);
}

CUresult hook_cuIpcCloseMemHandle(CUdeviceptr address)
{
    return lifecycle_started() && ipc_close(address, sites_here()->id) ? CUDA_SUCCESS
                                                                       : VIA->cuIpcCloseMemHandle(address);
}
