#include "interpose/ipc/ipc.h"
#include "interpose/base/lock.h"
#include "interpose/base/log.h"
#include "interpose/frontends/driver/call.h"
#include "interpose/heap/heap.h"
#include "interpose/lifecycle/lifecycle.h"

CUresult hook_cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address)
{
    struct heap_buffer answer;
    lock_take(&main_lock);
    bool in_heap = heap_find(job_heap, address, &answer);
    lock_drop(&main_lock);
    if (!in_heap)
        return VIA->cuIpcGetMemHandle(handle, address);
    CUresult result = ipc_export(address, handle);
    /* The driver refuses pool memory and freed memory too. */
    if (result != CUDA_SUCCESS && handle && answer.record.memory == MEMORY_PLAIN && !answer.record.died)
        log_once("a checked buffer cannot be shared with another process here; if the job needs that, use "
                 "--mode record");
    return result;
}

static CUresult open_handle(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags,
                            __typeof__(cuIpcOpenMemHandle_v2) *real)
{
    struct context *context = address && ipc_is_our_handle(&handle) ? call_context() : NULL;
    return context ? ipc_open(&handle, context, sites_here()->id, address) : real(address, handle, flags);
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
