/* Whole experiments without a driver. A function says which bytes of buffer 0 a kernel would touch, and
 * trials are answered from that. */
#pragma once

#include "tools/replay/launch/candidate.h"

enum {
    MODELLED_MOST_NUMBERS = 256
};

/* One run, after the trial's changes. */
struct modelled_run {
    const uint32_t *numbers, *grid;
    const unsigned char *saved; /* buffer 1 */
    int64_t first, end;         /* the offsets touched */
};

struct modelled_kernel {
    void (*run)(struct modelled_run *run);
    const char *symbol, *dtype; /* either may be NULL */
    uint64_t size;              /* of buffer 0, which is argument 0 */
    uint32_t width;             /* of an access */
    bool writes;
    uint32_t grid[3], cluster;
    uint32_t numbers[MODELLED_MOST_NUMBERS]; /* argument 2, a struct */
    const void *saved;                       /* buffer 1, which is argument 1, `ids`; NULL for made-up data */
    uint64_t saved_size;
    const char *saved_dtype;
};

struct modelled_outcome {
    struct finding finding;
    const char *prose; /* the finding's notes and next steps */
    unsigned faults;
};

void modelled_touch(struct modelled_run *run, int64_t offset, int64_t size);
struct modelled_outcome modelled_confirm(const struct modelled_kernel *kernel);
