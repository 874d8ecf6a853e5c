/* The beginning and end of a stream capture. */
#include "interpose/timeline/captures.h"
#include "interpose/frontends/driver/call.h"

static void end(CUstream handle)
{
    struct stream_key key;
    if (!streams_key(handle, VIA->per_thread, &key))
        return;
    lock_take(&main_lock);
    captures_end(&key);
    lock_drop(&main_lock);
}

/* The capture is recorded first, so that no wait of ours can invalidate it. */
static void before_begin(CUstream handle)
{
    struct stream_key key;
    struct stream *stream;
    call_stream(handle, &stream);
    if (streams_key(handle, VIA->per_thread, &key))
        captures_begin(&key, stream ? stream->context : call_context());
}

static CUresult after_begin(CUresult result, CUstream handle)
{
    if (result != CUDA_SUCCESS)
        end(handle);
    return result;
}

CUresult hook_cuStreamBeginCapture(CUstream stream)
{
    before_begin(stream);
    return after_begin(VIA->cuStreamBeginCapture(stream), stream);
}

CUresult hook_cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode)
{
    before_begin(stream);
    return after_begin(VIA->cuStreamBeginCapture_v2(stream, mode), stream);
}

CUresult hook_cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode *after,
                                          const CUgraphEdgeData *edges, size_t count,
                                          CUstreamCaptureMode mode)
{
    before_begin(stream);
    return after_begin(VIA->cuStreamBeginCaptureToGraph(stream, graph, after, edges, count, mode), stream);
}

CUresult hook_cuStreamBeginRecaptureToGraph(CUstream stream, CUstreamCaptureMode mode, CUgraph graph,
                                            CUgraphRecaptureCallback callback, void *data)
{
    before_begin(stream);
    return after_begin(VIA->cuStreamBeginRecaptureToGraph(stream, mode, graph, callback, data), stream);
}

static bool is_capturing(CUstream stream)
{
    CUstreamCaptureStatus status;
    return VIA->cuStreamIsCapturing(stream, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

/* Some errors end the capture and some do not. */
CUresult hook_cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    CUresult result = VIA->cuStreamEndCapture(stream, graph);
    if (result == CUDA_SUCCESS || !is_capturing(stream))
        end(stream);
    return result;
}
