#include "tools/readers/logs/formats/status.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tools/readers/logs/match.h"

static const struct library {
    const char *name, *prefix;
    const char *numbered; /* as Paddle prints it */
} libraries[] = {
    {"cuBLAS", "CUBLAS_STATUS_", "CUBLAS error(%u)"},
    {"cuDNN", "CUDNN_STATUS_", "CUDNN error(%u)"},
    {"cuSOLVER", "CUSOLVER_STATUS_", "CUSOLVER error(%u)"},
    {"cuSPARSE", "CUSPARSE_STATUS_", "CUSPARSE error(%u)"},
    {"cuRAND", "CURAND_STATUS_", "CURAND error(%u)"},
    {"cuTENSOR", "CUTENSOR_STATUS_", NULL},
    {"cuFFT", "CUFFT_", "CUFFT error(%u)"},
    {"OptiX", "OPTIX_ERROR_", NULL},
};

static const char *const cublas_names[] = {
    [1] = "NOT_INITIALIZED", [3] = "ALLOC_FAILED",      [7] = "INVALID_VALUE",   [8] = "ARCH_MISMATCH",
    [11] = "MAPPING_ERROR",  [13] = "EXECUTION_FAILED", [14] = "INTERNAL_ERROR", [15] = "NOT_SUPPORTED"};

/* cuFFT's statuses share their prefix with its other constants and with frameworks' macros. */
static bool is_failure(const struct library *library, const char *name)
{
    if (strcmp(library->name, "cuFFT") == 0)
        return text_contains_any(name, ANY_OF("_FAILED", "_ERROR", "_INVALID_"));
    return !strstr(name, "_SUCCESS") && strlen(name) > strlen(library->prefix);
}

static bool by_name(const char *text, const struct library *library, struct status *status)
{
    for (const char *at = text; (at = strstr(at, library->prefix)); at++) {
        size_t length = 0;
        while (length < sizeof status->name - 1 && (isupper((unsigned char)at[length]) || at[length] == '_'))
            length++;
        *(char *)mempcpy(status->name, at, length) = 0;
        if (is_failure(library, status->name))
            return true;
    }
    return false;
}

static enum finding_kind kind_of(const char *name)
{
    return strstr(name, "_ARCH_MISMATCH") ? KIND_NO_KERNEL_IMAGE : KIND_LIBRARY_ERROR;
}

struct status status_numbered(const char *library, uint64_t number)
{
    struct status status = {.library = library};
    bool is_named = strcmp(library, "cuBLAS") == 0 && number < sizeof cublas_names / sizeof *cublas_names &&
                    cublas_names[number];
    if (is_named)
        snprintf(status.name, sizeof status.name, "CUBLAS_STATUS_%s", cublas_names[number]);
    else
        snprintf(status.name, sizeof status.name, "status %" PRIu64, number);
    status.kind = kind_of(status.name);
    return status;
}

bool status_in(const char *text, struct status *status)
{
    struct match found;
    for (const struct library *library = libraries;
         library < libraries + sizeof libraries / sizeof *libraries; library++) {
        if (by_name(text, library, status)) {
            status->library = library->name;
            status->kind = kind_of(status->name);
            return true;
        }
        if (library->numbered && match(text, library->numbered, &found) && found.numbers[0]) {
            *status = status_numbered(library->name, found.numbers[0]);
            return true;
        }
    }
    return false;
}

const char *status_library_in(const char *text, const char *end)
{
    /* Many projects took this message from NVIDIA's simpleCUBLAS sample. */
    if (strstr(text, "!!!! kernel execution error"))
        return "cuBLAS";
    for (size_t i = 0; i < sizeof libraries / sizeof *libraries; i++) {
        const char *name = strcasestr(text, libraries[i].name);
        if (name && name < end)
            return libraries[i].name;
    }
    return NULL;
}
