/* A trial is one run of the launch on the GPU. It and its result are plain data, because they pass between
 * processes. Each buffer lies in a region of its own, with zeroed padding on both sides and unmapped
 * addresses beyond. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "kernels/reference.h"
#include "tools/replay/executor/edit.h"

enum side {
    SIDE_END,
    SIDE_START,
    SIDE_COUNT
};

/* Every 32-bit number among the parameters that is `from` becomes `to`, unless `from` is 0. */
struct replacement {
    uint32_t from, to;
};

/* A change to the launch; all zero for none. */
struct variation {
    int32_t blocks[3]; /* added to the grid */
    struct replacement size, tile_count;
};

struct trial {
    int buffer; /* the buffer that `guarded`, `painted` and `reference` apply to */
    struct variation variation;
    struct edit edit;
    bool patterned; /* every buffer holds a made-up value other than 0, even if inputs were saved */
    bool realigned; /* every buffer starts on a multiple of 512 bytes */

    bool guarded; /* slide the buffer until only `margin` bytes are mapped on `side` */
    enum side side;
    int64_t margin; /* below 0, part of the buffer itself is unmapped */

    bool painted;      /* fill its padding with `fill`, and scan that afterwards */
    bool painted_over; /* and the buffer itself */
    uint8_t fill;

    enum {
        OUTPUTS_IGNORED,
        OUTPUTS_SAVED,
        OUTPUTS_COMPARED /* with those last saved by the same process */
    } outputs;

    struct reference_tile reference; /* runs instead of the kernel if `element` is set; `base` is an offset */
};

enum trial_status {
    TRIAL_CLEAN,
    TRIAL_UNMAPPED, /* an illegal address */
    TRIAL_MISALIGNED,
    TRIAL_FAILED,   /* any other fault */
    TRIAL_REJECTED, /* the driver would not launch it */
    TRIAL_TOO_SLOW,
    TRIAL_TROUBLE /* nothing can be run */
};

struct trial_result {
    enum trial_status status;
    int error;               /* the driver's code */
    uint64_t written_end;    /* the offset after the last painted byte that changed; 0 if none did */
    uint64_t written_past;   /* how many painted bytes changed, not counting those before the buffer */
    uint64_t written_before; /* how far before the buffer's start the paint changed */
    bool differs;            /* the outputs differ from the baseline; when saving, from the inputs */
    double seconds;
    char message[200]; /* the error's name, or the trouble */
};

enum {
    TRIAL_PAGE = 2 << 20,
    TRIAL_WIDEST_PADDING = 32 << 20
};

/* At least this much padding lies on each side of a buffer. */
static inline int64_t trial_padding(uint64_t size, bool wide)
{
    uint64_t padding = (size / 4 / TRIAL_PAGE + 1) * TRIAL_PAGE;
    return wide || padding > TRIAL_WIDEST_PADDING ? TRIAL_WIDEST_PADDING : (int64_t)padding;
}
