#pragma once

#include <stdbool.h>
#include <stdint.h>

struct maybe {
    bool known;
    int64_t value;
};
#define KNOWN(number) ((struct maybe){true, (int64_t)(number)})

static inline bool maybe_differ(struct maybe left, struct maybe right)
{
    return left.known && right.known && left.value != right.value;
}
