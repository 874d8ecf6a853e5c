/* The exceptions of the CUDA debugger's interface, cudadebugger.h. */
#pragma once

#include "tools/model/finding.h"

enum {
    EXCEPTION_OUT_OF_RANGE = 5, /* of shared or local memory */
    EXCEPTION_ASSERT = 12
};

struct exception {
    const char *name;
    enum finding_kind kind;
};

/* One that is not listed has no name, and is a launch failure. */
struct exception exceptions_by_code(uint32_t code);
