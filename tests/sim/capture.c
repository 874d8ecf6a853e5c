#include "tests/sim/stream.h"

#include <utlist.h>

static struct capture *captures;
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

struct capture *capture_find(uint64_t id)
{
    struct capture *capture;
    LL_SEARCH_SCALAR(captures, capture, id, id);
    return capture;
}

CUresult capture_invalidate(struct capture *capture, CUresult error)
{
    capture->invalid = true;
    return error;
}

static bool forbids_unsafe_calls(const struct capture *capture)
{
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED || capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return false;
    return capture->thread == entry_caller.id ||
           (thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL && capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
}

CUresult capture_check_unsafe_call(void)
{
    CUresult result = CUDA_SUCCESS;
    struct capture *capture;
    LL_FOREACH (captures, capture)
        if (forbids_unsafe_calls(capture))
            result = capture_invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return result;
}

CUresult capture_check_context_wait(const struct context *context)
{
    CUresult result = CUDA_SUCCESS;
    struct stream *stream;
    DL_FOREACH (context->streams, stream)
        if (stream->capture)
            result = capture_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return result;
}

/* The capture of a blocking stream, if this is the legacy stream of its context. */
static struct capture *find_implied(const struct stream *stream)
{
    struct stream *other;
    if (captures && stream == stream->context->legacy)
        DL_FOREACH (stream->context->streams, other)
            if (other->capture && !(other->flags & CU_STREAM_NON_BLOCKING))
                return other->capture;
    return NULL;
}

CUresult capture_check_legacy_use(const struct stream *stream)
{
    struct capture *capture = find_implied(stream);
    return capture ? capture_invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) : CUDA_SUCCESS;
}

void capture_add(struct stream *stream, struct node *node)
{
    graph_clear_nodes(&stream->frontier);
    graph_merge_nodes(&stream->frontier, &(struct nodes){&node, 1});
}

static void leave(struct stream *stream)
{
    stream->capture = NULL;
    graph_clear_nodes(&stream->frontier);
}

/* Whether the origin's next node would follow all that the capture's streams have done. */
static bool is_joined(const struct capture *capture)
{
    graph_mark_ancestors(capture->graph, &capture->origin->frontier);
    struct context *context;
    struct stream *stream;
    LL_FOREACH (context_all, context)
        DL_FOREACH (context->streams, stream)
            for (size_t i = 0; stream->capture == capture && i < stream->frontier.count; i++)
                if (!stream->frontier.items[i]->marked)
                    return false;
    return true;
}

static void end(struct capture *capture, bool keep_graph)
{
    struct context *context;
    struct stream *stream;
    LL_FOREACH (context_all, context)
        DL_FOREACH (context->streams, stream)
            if (stream->capture == capture)
                leave(stream);
    capture->graph->capturing = false;
    if (!keep_graph && capture->owns_graph)
        graph_destroy(capture->graph);
    LL_DELETE(captures, capture);
    free(capture);
}

void capture_abandon(struct stream *stream)
{
    if (stream->capture && stream->capture->origin == stream)
        end(stream->capture, false);
    else
        leave(stream);
}

static CUresult begin(CUstream handle, CUstreamCaptureMode mode, struct graph *graph,
                      const struct nodes *after)
{
    static uint64_t begun;
    struct stream *stream;
    CUresult result = stream_find(handle, &stream);
    if (result)
        return result;
    if (stream == stream->context->legacy)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (stream->capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    struct capture *capture = entry_allocate(sizeof *capture);
    *capture = (struct capture){
        ++begun,         entry_caller.id, mode, .owns_graph = !graph, .graph = graph ? graph : graph_create(),
        .origin = stream};
    capture->graph->capturing = true;
    LL_PREPEND(captures, capture);
    stream->capture = capture;
    graph_merge_nodes(&stream->frontier, after);
    return CUDA_SUCCESS;
}

ENTRY_PT(cuStreamBeginCapture, _ptsz, 10000, HEALTHY, (CUstream, stream))
{
    return begin(stream, CU_STREAM_CAPTURE_MODE_GLOBAL, NULL, &(struct nodes){0});
}

ENTRY_PT(cuStreamBeginCapture_v2, _ptsz, 10010, HEALTHY, (CUstream, stream), (CUstreamCaptureMode, mode))
{
    return begin(stream, mode, NULL, &(struct nodes){0});
}

ENTRY_PT(cuStreamBeginCaptureToGraph, _ptsz, 12030, HEALTHY, (CUstream, stream), (CUgraph, handle),
         (const CUgraphNode *, after), (IGNORED const CUgraphEdgeData *, edges), (size_t, count),
         (CUstreamCaptureMode, mode))
{
    struct nodes nodes = {(struct node **)after, count};
    struct graph *graph = graph_find_with(handle, &nodes);
    return graph ? begin(stream, mode, graph, &nodes) : CUDA_ERROR_INVALID_VALUE;
}

ENTRY_PT(cuStreamEndCapture, _ptsz, 10000, HEALTHY, (CUstream, handle), (CUgraph *, made))
{
    struct stream *stream;
    CUresult result = stream_find(handle, &stream);
    if (result)
        return result;
    struct capture *capture = stream->capture;
    if (!capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    if (capture->origin != stream)
        return capture_invalidate(capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture->thread != entry_caller.id)
        return CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    if (capture->invalid)
        result = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    else if (!is_joined(capture))
        result = CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    GIVE(made, result ? NULL : (CUgraph)capture->graph);
    end(capture, !result && made);
    return result;
}

ENTRY_PT(cuStreamGetCaptureInfo_v2, _ptsz, 11030, HEALTHY, (CUstream, handle),
         (CUstreamCaptureStatus *, status), (cuuint64_t *, id), (CUgraph *, graph),
         (const CUgraphNode **, after), (size_t *, count))
{
    struct stream *stream;
    CUresult result = status ? stream_find(handle, &stream) : CUDA_ERROR_INVALID_VALUE;
    if (result)
        return result;
    if (find_implied(stream))
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    const struct capture *capture = stream->capture;
    if (!capture || capture->invalid) {
        *status = capture ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_NONE;
        return CUDA_SUCCESS;
    }
    *status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    GIVE(id, capture->id);
    GIVE(graph, (CUgraph)capture->graph);
    GIVE(after, (const CUgraphNode *)stream->frontier.items);
    GIVE(count, stream->frontier.count);
    return CUDA_SUCCESS;
}

ENTRY_PT(cuStreamGetCaptureInfo_v3, _ptsz, 12030, HEALTHY, (CUstream, stream),
         (CUstreamCaptureStatus *, status), (cuuint64_t *, id), (CUgraph *, graph),
         (const CUgraphNode **, after), (const CUgraphEdgeData **, edges), (size_t *, count))
{
    return edges ? CUDA_ERROR_NOT_SUPPORTED
                 : cuStreamGetCaptureInfo_v2_body(stream, status, id, graph, after, count);
}

ENTRY_PT(cuStreamUpdateCaptureDependencies, _ptsz, 11030, HEALTHY, (CUstream, handle), (CUgraphNode *, after),
         (size_t, count), (unsigned, flags))
{
    struct stream *stream;
    struct nodes nodes = {(struct node **)after, count};
    CUresult result = stream_find(handle, &stream);
    if (result || !stream->capture)
        return result ? result : CUDA_ERROR_ILLEGAL_STATE;
    if (!graph_find_with((CUgraph)stream->capture->graph, &nodes))
        return CUDA_ERROR_INVALID_VALUE;
    if (flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES)
        graph_clear_nodes(&stream->frontier);
    graph_merge_nodes(&stream->frontier, &nodes);
    return CUDA_SUCCESS;
}

ENTRY_PT(cuStreamUpdateCaptureDependencies_v2, _ptsz, 12030, HEALTHY, (CUstream, stream),
         (CUgraphNode *, after), (IGNORED const CUgraphEdgeData *, edges), (size_t, count), (unsigned, flags))
{
    return cuStreamUpdateCaptureDependencies_body(stream, after, count, flags);
}

ENTRY_PT(cuStreamIsCapturing, _ptsz, 10000, HEALTHY, (CUstream, stream), (CUstreamCaptureStatus *, status))
{
    return cuStreamGetCaptureInfo_v2_body(stream, status, NULL, NULL, NULL, NULL);
}

ENTRY(cuThreadExchangeStreamCaptureMode, 10010, AFTER_INIT, (CUstreamCaptureMode *, mode))
{
    if (!mode || *mode > CU_STREAM_CAPTURE_MODE_RELAXED)
        return CUDA_ERROR_INVALID_VALUE;
    CUstreamCaptureMode before = thread_mode;
    thread_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}
