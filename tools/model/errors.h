/* The CUDA errors that mean a failure. The driver and the runtime give them the same numbers. */
#pragma once

#include "tools/model/finding.h"

/* The numbers that the cuda.h of a build may lack. */
enum {
    ERRORS_INSUFFICIENT_DRIVER = 35,
    ERRORS_CONTAINED = 226
};

struct cuda_error {
    int code;
    const char *name;         /* "CUDA_ERROR_ILLEGAL_ADDRESS"; the runtime's name where the driver has none */
    const char *runtime_name; /* "cudaErrorIllegalAddress" */
    const char *message;      /* "an illegal memory access was encountered" */
    enum finding_kind kind;
    bool sticky; /* a kernel's fault: it arrives late, and every later call of the process returns it */
};

/* Each gives NULL for an error that is not listed. */
const struct cuda_error *errors_by_code(int64_t code);
/* The error whose name or message comes first in `text`. */
const struct cuda_error *errors_in_text(const char *text);
/* For going through all of them, from 0. */
const struct cuda_error *errors_at(size_t index);
