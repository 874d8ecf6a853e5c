/* The formats that logs are read for. A line goes to each in turn until one takes it. */
#pragma once

#include "tools/readers/logs/scan.h"

/* The order matters. A format that never takes a line comes first, and a general one after the particular
 * ones. */
/* clang-format off */
#define FORMATS(X) \
    X(properties) \
    X(cufence) X(sanitizer) X(gdb) X(xid) X(assertion) X(julia) \
    X(python) X(native) X(torchrun) \
    X(drjit) X(thrust) X(paddle) X(triton) X(cupy) X(jax) X(nccl) X(pytorch) \
    X(cuda) X(timeout) X(general) X(unrelated) X(closest)
/* clang-format on */

struct format {
    /* Strings of at least KEYWORDS_SHORTEST bytes, then NULL. Lines without any format's keyword are skipped.
     */
    const char *const *keywords;
    /* Called for a line with one of its keywords, and for any line while it has an open event. True if it
     * took the line. */
    bool (*read)(struct scan *scan);
    bool sees_all; /* call it for every line that is not skipped */
};

#define NO_KEYWORDS ((const char *const[]){NULL})

#define X(name) extern const struct format name##_format;
FORMATS(X)
#undef X
