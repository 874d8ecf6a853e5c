#pragma once

#include <stdbool.h>
#include <stdint.h>

struct maybe {
    bool known;
    int64_t value;
};
#define KNOWN(number) ((struct maybe){true, (int64_t)(number)})
