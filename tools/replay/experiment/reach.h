/* How far a kernel goes past one side of one buffer. */
#pragma once

#include "tools/replay/executor/trials.h"

/* The farthest byte touched lies more than `least - 1` and at most `most` bytes out. */
struct reach {
    uint64_t most; /* 0 if the kernel was not seen to leave the buffer */
    uint64_t least;
    uint64_t written;       /* how far it changed the padding, exactly */
    uint64_t written_bytes; /* past the end only: how many bytes that was */
    uint32_t step;          /* the buffer can be slid by multiples of this */
    bool aligned;           /* a smaller step was misaligned, so the accesses are `step` wide */
};

/* Measures writes by scanning painted padding, which costs no fault. Sets only the `written` fields. */
void reach_scan(struct trials *trials, int buffer, struct reach sides[SIDE_COUNT]);
/* Whether the kernel faults with the guard as near as 16-byte alignment allows. Takes one trial. */
bool reach_faults(struct trials *trials, int buffer, enum side side);
/* Completes a scanned reach by sliding the buffer against the guard. */
void reach_measure(struct trials *trials, int buffer, enum side side, struct reach *reach);
/* The least margin, not below `margin`, at which the buffer has moved by a multiple of `step`. */
int64_t reach_align(const struct launch_buffer *buffer, enum side side, int64_t margin, uint32_t step);
