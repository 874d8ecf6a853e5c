/* Memsets. Those without a stream run in the default one. */
#include "interpose/frontends/driver/transfer.h"
#include "interpose/launches/arguments.h"

static struct journal_copy filled(CUdeviceptr to, size_t pitch, unsigned element, size_t width, size_t height)
{
    return arguments_of_memset(&(CUDA_MEMSET_NODE_PARAMS){to, pitch, 0, element, width, height});
}

CUresult hook_cuMemsetD8_v2(CUdeviceptr to, unsigned char value, size_t count)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(&transfer, filled(to, 0, 1, count, 1), NULL,
                            VIA->cuMemsetD8_v2(to, value, count));
}

CUresult hook_cuMemsetD16_v2(CUdeviceptr to, unsigned short value, size_t count)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(&transfer, filled(to, 0, 2, count, 1), NULL,
                            VIA->cuMemsetD16_v2(to, value, count));
}

CUresult hook_cuMemsetD32_v2(CUdeviceptr to, unsigned value, size_t count)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(&transfer, filled(to, 0, 4, count, 1), NULL,
                            VIA->cuMemsetD32_v2(to, value, count));
}

CUresult hook_cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(&transfer, filled(to, 0, 1, count, 1), stream,
                            VIA->cuMemsetD8Async(to, value, count, stream));
}

CUresult hook_cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(&transfer, filled(to, 0, 2, count, 1), stream,
                            VIA->cuMemsetD16Async(to, value, count, stream));
}

CUresult hook_cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(&transfer, filled(to, 0, 4, count, 1), stream,
                            VIA->cuMemsetD32Async(to, value, count, stream));
}

CUresult hook_cuMemsetD2D8_v2(CUdeviceptr to, size_t pitch, unsigned char value, size_t width, size_t height)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(&transfer, filled(to, pitch, 1, width, height), NULL,
                            VIA->cuMemsetD2D8_v2(to, pitch, value, width, height));
}

CUresult hook_cuMemsetD2D16_v2(CUdeviceptr to, size_t pitch, unsigned short value, size_t width,
                               size_t height)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(&transfer, filled(to, pitch, 2, width, height), NULL,
                            VIA->cuMemsetD2D16_v2(to, pitch, value, width, height));
}

CUresult hook_cuMemsetD2D32_v2(CUdeviceptr to, size_t pitch, unsigned value, size_t width, size_t height)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(&transfer, filled(to, pitch, 4, width, height), NULL,
                            VIA->cuMemsetD2D32_v2(to, pitch, value, width, height));
}

CUresult hook_cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, unsigned char value, size_t width,
                                size_t height, CUstream stream)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(&transfer, filled(to, pitch, 1, width, height), stream,
                            VIA->cuMemsetD2D8Async(to, pitch, value, width, height, stream));
}

CUresult hook_cuMemsetD2D16Async(CUdeviceptr to, size_t pitch, unsigned short value, size_t width,
                                 size_t height, CUstream stream)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(&transfer, filled(to, pitch, 2, width, height), stream,
                            VIA->cuMemsetD2D16Async(to, pitch, value, width, height, stream));
}

CUresult hook_cuMemsetD2D32Async(CUdeviceptr to, size_t pitch, unsigned value, size_t width, size_t height,
                                 CUstream stream)
{
    struct transfer transfer;
    return TRANSFER_CHECKED(&transfer, filled(to, pitch, 4, width, height), stream,
                            VIA->cuMemsetD2D32Async(to, pitch, value, width, height, stream));
}
