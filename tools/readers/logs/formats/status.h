/* The statuses of cuBLAS, cuDNN and NVIDIA's other libraries. */
#pragma once

#include "tools/model/finding.h"

struct status {
    const char *library; /* "cuDNN" */
    char name[96];       /* "CUDNN_STATUS_EXECUTION_FAILED" */
    enum finding_kind kind;
};

/* The first failure status in `text`, by its name or, as Paddle prints it, by its number. */
bool status_in(const char *text, struct status *status);
/* The library that `text` mentions before `end`, or NULL. */
const char *status_library_in(const char *text, const char *end);
struct status status_numbered(const char *library, uint64_t number);
