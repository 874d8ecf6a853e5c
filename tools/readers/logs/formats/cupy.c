/* CuPy, and Numba and PyCUDA, which also name the driver's errors in exceptions of their own. */
#include "tools/readers/logs/formats/failure.h"

static bool read_line(struct scan *scan)
{
    struct match found;
    if (match(scan->text, "OutOfMemoryError: %cut of memory %*alloca", &found))
        return failure_open_as(scan, REPORTER_CALL, KIND_OUT_OF_MEMORY) != NULL;
    if (text_contains_any(scan->text, ANY_OF("CUDARuntimeError: ", "CUDADriverError: ")))
        return failure_open(scan, "CuPy") != NULL;
    return text_contains_any(scan->text, ANY_OF("CudaAPIError: ", "pycuda._driver.")) &&
           failure_open(scan, "the driver's bindings");
}

const struct format cupy_format = {
    ANY_OF("OutOfMemoryError: ", "CUDARuntimeError", "CUDADriverError", "CudaAPIError", "pycuda._driver."),
    read_line,
    false,
};
