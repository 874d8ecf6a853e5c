/* Any program that prints a CUDA error's name, message or number, or a library's status. The messages of
 * tools/model/errors.c are keywords too. */
#include <string.h>

#include "tools/readers/logs/formats/failure.h"

static bool read_line(struct scan *scan)
{
    struct match found;
    if (failure_open(scan, NULL))
        return true;
    if (!match(scan->text, "Error: CUDA error: %s$", &found) || strstr(scan->text, "no error"))
        return false;
    struct log_event *event = failure_open_as(scan, REPORTER_STATUS, KIND_LIBRARY_ERROR);
    if (event)
        scan_add_text(scan, &event->finding.facts, "CUDA error: %.*s", (int)found.texts[0].length,
                      found.texts[0].start);
    return event != NULL;
}

const struct format cuda_format = {
    ANY_OF("cudaError", "CUDA_ERROR_", "CUDA error", "CUDA Error", "Cuda error", "cuda error",
           "cuda runtime error", "Cuda failure", "llegal memory access", "illegal instruction was",
           "device-side assert", "o kernel image is", "uncorrectable ECC", "BLAS_STATUS_", "CUDNN_STATUS_",
           "SOLVER_STATUS_", "SPARSE_STATUS_", "CURAND_STATUS_", "TENSOR_STATUS_", "CUFFT_", "OPTIX_ERROR_"),
    read_line,
    false,
};
