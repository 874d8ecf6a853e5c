/* The made-up runtime: what has these parameters only in libcudart.so.13. */
#include "tests/pytorch/runtime/runtime.h"

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device)
{
    return runtime_describe_device(properties, device);
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                     unsigned long long *id, cudaGraph_t *graph,
                                     const cudaGraphNode_t **last_nodes, const cudaGraphEdgeData **edges,
                                     size_t *count)
{
    return IN_CONTEXT(cuStreamGetCaptureInfo(stream, (CUstreamCaptureStatus *)status, (cuuint64_t *)id, graph,
                                             last_nodes, (const CUgraphEdgeData **)edges, count));
}

cudaError_t cudaGraphNodeGetDependencies(cudaGraphNode_t node, cudaGraphNode_t *dependencies,
                                         cudaGraphEdgeData *edges, size_t *count)
{
    return IN_CONTEXT(cuGraphNodeGetDependencies(node, dependencies, (CUgraphEdgeData *)edges, count));
}
