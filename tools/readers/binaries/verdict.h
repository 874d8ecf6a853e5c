/* Whether a binary's code runs on a GPU. */
#pragma once

#include "tools/readers/binaries/binary.h"
#include "tools/readers/binaries/gpus.h"

/* From best to worst. */
enum verdict_kind {
    VERDICT_UNKNOWN, /* the file was not read, or there is no GPU to judge against */
    VERDICT_NO_GPU_CODE,
    VERDICT_NATIVE,
    VERDICT_JIT,
    VERDICT_PARTIAL,
    VERDICT_CANNOT_RUN
};

struct verdict {
    enum verdict_kind kind;
    size_t native, from_ptx, missing; /* counts of modules */
    const char *missing_member;       /* the first member of an archive that cannot run */
    bool useless;                     /* so little of it can run that no job would get far */
};

struct verdict verdict_on(const struct binary *binary, unsigned capability);
enum verdict_kind verdict_worst(const struct binary *binary, const gpu_list *gpus);
/* NULL for VERDICT_UNKNOWN. */
const char *verdict_name(enum verdict_kind kind);
/* The nvcc option that builds native code for a GPU. */
const char *verdict_remedy(struct arena *arena, unsigned capability);
