/* Error numbers in a line of any shape. A log is full of numbers, so one counts only by the words before it.
 */
#pragma once

#include "tools/readers/logs/match.h"

struct code {
    uint64_t number;
    const char *at;
    bool is_cudas; /* those words name CUDA or a library, and nothing else: "CUDA driver error 2" */
};

/* Finds the next number other than 0, at or after `from`, that is given as an error's. */
bool codes_next(const char *text, const char *from, struct code *code);
