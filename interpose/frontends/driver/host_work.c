/* Work that may write the host's memory, or wait for the host, in a way that no record of a launch shows. */
#include "interpose/frontends/driver/call.h"
#include "interpose/timeline/order.h"

static struct stream *running(CUstream handle)
{
    struct stream *stream;
    return call_stream(handle, &stream) == STREAM_RUNS ? stream : NULL;
}

#define HOST_WORK(name, parameters, arguments)   \
    CUresult hook_##name parameters              \
    {                                            \
        struct stream *stream = running(handle); \
        CUresult result = VIA->name arguments;   \
        if (stream && result == CUDA_SUCCESS)    \
            order_add_host_work(stream);         \
        return result;                           \
    }
#define ON_WORD(name, type)                                                             \
    HOST_WORK(name, (CUstream handle, CUdeviceptr address, type value, unsigned flags), \
              (handle, address, value, flags))
#define ON_WORDS(name)                                                                                   \
    HOST_WORK(name, (CUstream handle, unsigned count, CUstreamBatchMemOpParams *params, unsigned flags), \
              (handle, count, params, flags))

HOST_WORK(cuLaunchHostFunc, (CUstream handle, CUhostFn function, void *data), (handle, function, data))
HOST_WORK(cuLaunchHostFunc_v2, (CUstream handle, CUhostFn function, void *data, unsigned mode),
          (handle, function, data, mode))
HOST_WORK(cuStreamAddCallback, (CUstream handle, CUstreamCallback function, void *data, unsigned flags),
          (handle, function, data, flags))
HOST_WORK(cuWaitExternalSemaphoresAsync,
          (const CUexternalSemaphore *semaphores, const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS *params,
           unsigned count, CUstream handle),
          (semaphores, params, count, handle))
HOST_WORK(cuMemcpyAtoHAsync_v2, (void *to, CUarray from, size_t offset, size_t size, CUstream handle),
          (to, from, offset, size, handle))
ON_WORDS(cuStreamBatchMemOp)
ON_WORDS(cuStreamBatchMemOp_v2)
ON_WORD(cuStreamWaitValue32, cuuint32_t)
ON_WORD(cuStreamWaitValue32_v2, cuuint32_t)
ON_WORD(cuStreamWaitValue64, cuuint64_t)
ON_WORD(cuStreamWaitValue64_v2, cuuint64_t)
ON_WORD(cuStreamWriteValue32, cuuint32_t)
ON_WORD(cuStreamWriteValue32_v2, cuuint32_t)
ON_WORD(cuStreamWriteValue64, cuuint64_t)
ON_WORD(cuStreamWriteValue64_v2, cuuint64_t)
