/* Batched copies, and batches of one. */
#include "interpose/frontends/driver/transfer.h"
#include "interpose/launches/arguments.h"

/* Either the three arrays, or `boxes`. */
struct batch_call {
    size_t count;
    const CUdeviceptr *to, *from;
    const size_t *sizes;
    const CUDA_MEMCPY3D_BATCH_OP *boxes;
    size_t *failed;
};

static uint64_t extent_of(const CUmemcpy3DOperand *end, const CUextent3D *extent)
{
    size_t row = end->op.ptr.rowLength ? end->op.ptr.rowLength : extent->width;
    return arguments_extent(extent->width, extent->height, extent->depth, row,
                            end->op.ptr.layerHeight ? end->op.ptr.layerHeight : extent->height);
}

static struct journal_copy ranges_at(const struct batch_call *call, size_t index)
{
    const CUDA_MEMCPY3D_BATCH_OP *box = call->boxes ? &call->boxes[index] : NULL;
    if (index >= call->count || !(box || (call->to && call->from && call->sizes)))
        return (struct journal_copy){0};
    if (!box)
        return (struct journal_copy){call->to[index], call->sizes[index], call->from[index],
                                     call->sizes[index]};
    /* With an array at one end the extent counts its elements, so the true number of bytes may be larger. */
    struct journal_copy ranges = {0};
    if (box->dst.type == CU_MEMCPY_OPERAND_TYPE_POINTER) {
        ranges.to = box->dst.op.ptr.ptr;
        ranges.to_length = extent_of(&box->dst, &box->extent);
    }
    if (box->src.type == CU_MEMCPY_OPERAND_TYPE_POINTER) {
        ranges.from = box->src.op.ptr.ptr;
        ranges.from_length = extent_of(&box->src, &box->extent);
    }
    return ranges;
}

static bool begin(struct transfer *transfer, const struct batch_call *call, CUstream stream)
{
    size_t index = 0;
    bool allowed = transfer_begin(transfer, ranges_at(call, 0), stream);
    while (allowed && ++index < call->count)
        allowed = transfer_check(transfer, ranges_at(call, index));
    if (!allowed && call->failed)
        *call->failed = index;
    return allowed;
}

static CUresult end(struct transfer *transfer, const struct batch_call *call, CUresult result)
{
    transfer_end(transfer, result);
    for (size_t index = 1; index < call->count; index++) {
        transfer_used(transfer, ranges_at(call, index));
        transfer_explain(transfer, ranges_at(call, index), result);
    }
    return result;
}

CUresult hook_cuMemcpyBatchAsync(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                                 CUmemcpyAttributes *attributes, size_t *firsts, size_t attribute_count,
                                 size_t *failed, CUstream stream)
{
    struct batch_call call = {count, to, from, sizes, NULL, failed};
    struct transfer transfer;
    return end(&transfer, &call,
               begin(&transfer, &call, stream)
                   ? VIA->cuMemcpyBatchAsync(to, from, sizes, count, attributes, firsts, attribute_count,
                                             failed, stream)
                   : CUDA_ERROR_INVALID_VALUE);
}

CUresult hook_cuMemcpyBatchAsync_v2(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                                    CUmemcpyAttributes *attributes, size_t *firsts, size_t attribute_count,
                                    CUstream stream)
{
    struct batch_call call = {count, to, from, sizes, NULL, NULL};
    struct transfer transfer;
    return end(
        &transfer, &call,
        begin(&transfer, &call, stream)
            ? VIA->cuMemcpyBatchAsync_v2(to, from, sizes, count, attributes, firsts, attribute_count, stream)
            : CUDA_ERROR_INVALID_VALUE);
}

CUresult hook_cuMemcpy3DBatchAsync(size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, size_t *failed,
                                   unsigned long long flags, CUstream stream)
{
    struct batch_call call = {.count = count, .boxes = copies, .failed = failed};
    struct transfer transfer;
    return end(&transfer, &call,
               begin(&transfer, &call, stream)
                   ? VIA->cuMemcpy3DBatchAsync(count, copies, failed, flags, stream)
                   : CUDA_ERROR_INVALID_VALUE);
}

CUresult hook_cuMemcpy3DBatchAsync_v2(size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, unsigned long long flags,
                                      CUstream stream)
{
    struct batch_call call = {.count = count, .boxes = copies};
    struct transfer transfer;
    return end(&transfer, &call,
               begin(&transfer, &call, stream) ? VIA->cuMemcpy3DBatchAsync_v2(count, copies, flags, stream)
                                               : CUDA_ERROR_INVALID_VALUE);
}

CUresult hook_cuMemcpyWithAttributesAsync(CUdeviceptr to, CUdeviceptr from, size_t size,
                                          CUmemcpyAttributes *attributes, CUstream stream)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(&transfer, ((struct journal_copy){to, size, from, size}), stream,
                            VIA->cuMemcpyWithAttributesAsync(to, from, size, attributes, stream));
}

CUresult hook_cuMemcpy3DWithAttributesAsync(CUDA_MEMCPY3D_BATCH_OP *copy, unsigned long long flags,
                                            CUstream stream)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(&transfer, ranges_at(&(struct batch_call){.count = 1, .boxes = copy}, 0), stream,
                            VIA->cuMemcpy3DWithAttributesAsync(copy, flags, stream));
}
