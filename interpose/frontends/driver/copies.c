/* Copies. Those without a stream run in the default one. */
#include "interpose/faults/watches.h"
#include "interpose/frontends/driver/transfer.h"
#include "interpose/launches/arguments.h"

static struct journal_copy linear(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    return (struct journal_copy){to, to ? size : 0, from, from ? size : 0};
}

/* The 2D and peer descriptors name their fields as the 3D one does. */
#define PLANE_OF(copy)                                                                                    \
    .srcXInBytes = (copy)->srcXInBytes, .srcY = (copy)->srcY, .srcMemoryType = (copy)->srcMemoryType,     \
    .srcHost = (copy)->srcHost, .dstHost = (copy)->dstHost, .srcDevice = (copy)->srcDevice,               \
    .srcPitch = (copy)->srcPitch, .dstXInBytes = (copy)->dstXInBytes, .dstY = (copy)->dstY,               \
    .dstMemoryType = (copy)->dstMemoryType, .dstDevice = (copy)->dstDevice, .dstPitch = (copy)->dstPitch, \
    .WidthInBytes = (copy)->WidthInBytes, .Height = (copy)->Height
#define DEPTH_OF(copy)                                                          \
    .srcZ = (copy)->srcZ, .srcHeight = (copy)->srcHeight, .dstZ = (copy)->dstZ, \
    .dstHeight = (copy)->dstHeight, .Depth = (copy)->Depth

static struct journal_copy planar(const CUDA_MEMCPY2D *copy)
{
    return arguments_of_copy(copy ? &(CUDA_MEMCPY3D){PLANE_OF(copy), .Depth = 1} : NULL);
}

static struct journal_copy between_peers(const CUDA_MEMCPY3D_PEER *copy)
{
    return arguments_of_copy(copy ? &(CUDA_MEMCPY3D){PLANE_OF(copy), DEPTH_OF(copy)} : NULL);
}

/* Between devices without peer access the driver stages a copy of its own memory, but not of mapped memory
 * unless it is asked for a peer copy. `stream` is NULL for a synchronous call. */
static CUresult as_peer_copy(const struct transfer *transfer, CUDA_MEMCPY3D_PEER copy, const CUstream *stream)
{
    copy.dstContext = transfer->to_context;
    copy.srcContext = transfer->from_context;
    copy.dstMemoryType = copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
    return stream ? VIA->cuMemcpy3DPeerAsync(&copy, *stream) : VIA->cuMemcpy3DPeer(&copy);
}

static CUresult as_linear_peer_copy(const struct transfer *transfer, const CUstream *stream)
{
    const struct journal_copy *ranges = &transfer->ranges;
    return stream ? VIA->cuMemcpyPeerAsync(ranges->to, transfer->to_context, ranges->from,
                                           transfer->from_context, ranges->to_length, *stream)
                  : VIA->cuMemcpyPeer(ranges->to, transfer->to_context, ranges->from, transfer->from_context,
                                      ranges->to_length);
}

/* A capture does not take peer copies. */
static bool needs_peer_copy(const struct transfer *transfer)
{
    return transfer->to_context && transfer->submission.state == STREAM_RUNS;
}

static bool may_need_stage(const struct transfer *transfer)
{
    return transfer->submission.state == STREAM_CAPTURES && devices_count() > 1;
}

/* True if a capture has taken it in two halves instead. */
static bool staged(const struct transfer *transfer, const CUDA_MEMCPY3D *copy, bool peer_call)
{
    const struct stream *stream = transfer->submission.stream;
    struct crossing crossing;
    return may_need_stage(transfer) &&
           transfer_needs_stage(transfer->ranges, stream->context->device, peer_call, &crossing) &&
           staging_capture(stream->key.handle, copy, crossing);
}

OFTEN static bool staged_line(const struct transfer *transfer, bool peer_call)
{
    const struct journal_copy *ranges = &transfer->ranges;
    return may_need_stage(transfer) && staged(transfer,
                                              &(CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                                               .srcDevice = ranges->from,
                                                               .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                                               .dstDevice = ranges->to,
                                                               .WidthInBytes = ranges->to_length,
                                                               .Height = 1,
                                                               .Depth = 1},
                                              peer_call);
}

/* For an asynchronous copy that reads every byte of its range. */
HOT_PATH static CUresult watched(const struct transfer *transfer, CUresult result)
{
    const struct submission *submission = &transfer->submission;
    if (result == CUDA_SUCCESS && transfer->from_pinned && submission->record.tick)
        watches_add(&submission->record, transfer->ranges, submission->stream, submission->site);
    return result;
}

CUresult hook_cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(&transfer, linear(to, from, size), NULL,
                            needs_peer_copy(&transfer) ? as_linear_peer_copy(&transfer, NULL)
                                                       : VIA->cuMemcpy(to, from, size));
}

CUresult hook_cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t size)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(&transfer, linear(to, (uintptr_t)from, size), NULL,
                            VIA->cuMemcpyHtoD_v2(to, from, size));
}

CUresult hook_cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t size)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(&transfer, linear((uintptr_t)to, from, size), NULL,
                            VIA->cuMemcpyDtoH_v2(to, from, size));
}

CUresult hook_cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(&transfer, linear(to, from, size), NULL,
                            needs_peer_copy(&transfer) ? as_linear_peer_copy(&transfer, NULL)
                                                       : VIA->cuMemcpyDtoD_v2(to, from, size));
}

CUresult hook_cuMemcpyDtoA_v2(CUarray to, size_t offset, CUdeviceptr from, size_t size)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(&transfer, linear(0, from, size), NULL,
                            VIA->cuMemcpyDtoA_v2(to, offset, from, size));
}

CUresult hook_cuMemcpyAtoD_v2(CUdeviceptr to, CUarray from, size_t offset, size_t size)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(&transfer, linear(to, 0, size), NULL,
                            VIA->cuMemcpyAtoD_v2(to, from, offset, size));
}

CUresult hook_cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
                           size_t size)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(&transfer, linear(to, from, size), NULL,
                            VIA->cuMemcpyPeer(to, to_context, from, from_context, size));
}

CUresult hook_cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    struct transfer transfer;
    return watched(&transfer,
                   TRANSFER_CHECKED(&transfer, linear(to, from, size), stream,
                                    needs_peer_copy(&transfer) ? as_linear_peer_copy(&transfer, &stream)
                                    : staged_line(&transfer, false)
                                        ? CUDA_SUCCESS
                                        : VIA->cuMemcpyAsync(to, from, size, stream)));
}

OFTEN CUresult hook_cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t size, CUstream stream)
{
    struct transfer transfer;
    return watched(&transfer, TRANSFER_CHECKED(&transfer, linear(to, (uintptr_t)from, size), stream,
                                               VIA->cuMemcpyHtoDAsync_v2(to, from, size, stream)));
}

OFTEN CUresult hook_cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t size, CUstream stream)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(&transfer, linear((uintptr_t)to, from, size), stream,
                            VIA->cuMemcpyDtoHAsync_v2(to, from, size, stream));
}

OFTEN CUresult hook_cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(&transfer, linear(to, from, size), stream,
                            needs_peer_copy(&transfer) ? as_linear_peer_copy(&transfer, &stream)
                            : staged_line(&transfer, false)
                                ? CUDA_SUCCESS
                                : VIA->cuMemcpyDtoDAsync_v2(to, from, size, stream));
}

CUresult hook_cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                                CUcontext from_context, size_t size, CUstream stream)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(&transfer, linear(to, from, size), stream,
                            staged_line(&transfer, true)
                                ? CUDA_SUCCESS
                                : VIA->cuMemcpyPeerAsync(to, to_context, from, from_context, size, stream));
}

CUresult hook_cuMemcpy2D_v2(const CUDA_MEMCPY2D *copy)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(
        &transfer, planar(copy), NULL,
        needs_peer_copy(&transfer)
            ? as_peer_copy(&transfer, (CUDA_MEMCPY3D_PEER){PLANE_OF(copy), .Depth = 1}, NULL)
            : VIA->cuMemcpy2D_v2(copy));
}

CUresult hook_cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D *copy)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(
        &transfer, planar(copy), NULL,
        needs_peer_copy(&transfer)
            ? as_peer_copy(&transfer, (CUDA_MEMCPY3D_PEER){PLANE_OF(copy), .Depth = 1}, NULL)
            : VIA->cuMemcpy2DUnaligned_v2(copy));
}

CUresult hook_cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *copy, CUstream stream)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(
        &transfer, planar(copy), stream,
        needs_peer_copy(&transfer)
            ? as_peer_copy(&transfer, (CUDA_MEMCPY3D_PEER){PLANE_OF(copy), .Depth = 1}, &stream)
        : copy && staged(&transfer, &(CUDA_MEMCPY3D){PLANE_OF(copy), .Depth = 1}, false)
            ? CUDA_SUCCESS
            : VIA->cuMemcpy2DAsync_v2(copy, stream));
}

CUresult hook_cuMemcpy3D_v2(const CUDA_MEMCPY3D *copy)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(
        &transfer, arguments_of_copy(copy), NULL,
        needs_peer_copy(&transfer)
            ? as_peer_copy(&transfer, (CUDA_MEMCPY3D_PEER){PLANE_OF(copy), DEPTH_OF(copy)}, NULL)
            : VIA->cuMemcpy3D_v2(copy));
}

CUresult hook_cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *copy, CUstream stream)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(
        &transfer, arguments_of_copy(copy), stream,
        needs_peer_copy(&transfer)
            ? as_peer_copy(&transfer, (CUDA_MEMCPY3D_PEER){PLANE_OF(copy), DEPTH_OF(copy)}, &stream)
        : staged(&transfer, copy, false) ? CUDA_SUCCESS
                                         : VIA->cuMemcpy3DAsync_v2(copy, stream));
}

CUresult hook_cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER *copy)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(&transfer, between_peers(copy), NULL, VIA->cuMemcpy3DPeer(copy));
}

CUresult hook_cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER *copy, CUstream stream)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(&transfer, between_peers(copy), stream,
                            copy && staged(&transfer, &(CUDA_MEMCPY3D){PLANE_OF(copy), DEPTH_OF(copy)}, true)
                                ? CUDA_SUCCESS
                                : VIA->cuMemcpy3DPeerAsync(copy, stream));
}
