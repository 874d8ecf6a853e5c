#include "tools/replay/experiment/reach.h"

#include <sys/param.h>

enum {
    USUAL_STEP = 16, /* the widest access of most GPUs */
    WIDEST_STEP = 512,
    MOST_PARTS = 64
};
/* A fault costs a new process and a clean trial costs little. So the search takes as many small steps as fit
 * in this time, rather than one large step that may fault. */
static const double SECONDS_OF_CLEAN_TRIALS = 0.02;

struct search {
    struct trials *trials;
    int buffer;
    enum side side;
    int64_t faulting, clean; /* the margins that bound the search; `faulting` may be -1 */
    int64_t parts;           /* each step covers 1/parts of the interval */
};

void reach_scan(struct trials *trials, int buffer, struct reach sides[SIDE_COUNT])
{
    /* A store may equal one fill, but not all three. */
    static const uint8_t fills[] = {0x00, 0xff, 0x7b};
    uint64_t size = trials->launch->buffers.items[buffer].size;
    struct reach *end = &sides[SIDE_END], *start = &sides[SIDE_START];
    *end = *start = (struct reach){0};
    for (size_t i = 0; i < sizeof fills; i++) {
        struct trial_result result =
            trials_run(trials, (struct trial){buffer, .painted = true, .fill = fills[i]});
        if (result.status != TRIAL_CLEAN)
            break;
        end->written = MAX(end->written, result.written_end ? result.written_end - size : 0);
        end->written_bytes = MAX(end->written_bytes, result.written_past);
        start->written = MAX(start->written, result.written_before);
    }
}

int64_t reach_align(const struct launch_buffer *buffer, enum side side, int64_t margin, uint32_t step)
{
    uint64_t unmoved = side == SIDE_END ? -(buffer->address + buffer->size) : buffer->address;
    return margin + (int64_t)((unmoved - (uint64_t)margin) % step);
}

static int64_t aligned(const struct search *search, int64_t margin, uint32_t step)
{
    return reach_align(&search->trials->launch->buffers.items[search->buffer], search->side, margin, step);
}

static enum trial_status try_margin(struct search *search, int64_t margin)
{
    struct trial_result result =
        trials_run(search->trials,
                   (struct trial){search->buffer, .guarded = true, .side = search->side, .margin = margin});
    if (result.status == TRIAL_CLEAN) {
        double affordable = SECONDS_OF_CLEAN_TRIALS / MAX(result.seconds, 1e-6);
        search->clean = margin;
        search->parts = MAX(search->parts, (int64_t)MIN(affordable, MOST_PARTS));
    } else if (result.status == TRIAL_UNMAPPED) {
        search->faulting = margin;
    }
    return result.status;
}

bool reach_faults(struct trials *trials, int buffer, enum side side)
{
    struct search search = {trials, buffer, side, .faulting = -1};
    return try_margin(&search, aligned(&search, 0, USUAL_STEP)) == TRIAL_UNMAPPED;
}

/* Narrows the interval from its clean end, by one of `parts` at a time. That is a bisection where trials are
 * slow, and costs one or two faults where they are quick. Returns the status that stopped it early, or
 * TRIAL_CLEAN. */
static enum trial_status close_in(struct search *search, uint32_t step)
{
    for (;;) {
        int64_t stride = MAX((search->clean - search->faulting) / search->parts, (int64_t)step);
        int64_t margin = aligned(search, search->clean - stride, step);
        if (margin <= search->faulting || margin >= search->clean)
            return TRIAL_CLEAN;
        enum trial_status status = try_margin(search, margin);
        if (status != TRIAL_CLEAN && status != TRIAL_UNMAPPED)
            return status;
    }
}

/* Four bytes come first because most kernels need just that, and each wrong guess costs a fault. */
static void refine(struct search *search, struct reach *reach)
{
    static const uint32_t finer[] = {4, 2, 1};
    for (size_t i = 0; i < sizeof finer / sizeof *finer && search->clean; i++) {
        enum trial_status status = close_in(search, finer[i]);
        if (status == TRIAL_CLEAN) {
            reach->step = finer[i];
            continue;
        }
        if (i == 0 && status == TRIAL_MISALIGNED && (status = close_in(search, 8)) == TRIAL_CLEAN) {
            reach->step = 8;
            status = TRIAL_MISALIGNED;
        }
        reach->aligned = status == TRIAL_MISALIGNED;
        return;
    }
}

void reach_measure(struct trials *trials, int buffer, enum side side, struct reach *reach)
{
    int64_t padding = trials_padding(trials, buffer), written = (int64_t)reach->written;
    struct search search = {trials, buffer, side, written - 1, 0, 2};
    reach->step = USUAL_STEP;
    reach->least = reach->most = reach->written;
    if (written && written < padding &&
        try_margin(&search, aligned(&search, written, USUAL_STEP)) == TRIAL_CLEAN)
        return;
    /* Start from the margin that was clean at the original address: the padding and the rest of a page. */
    if (try_margin(&search, aligned(&search, padding, TRIAL_PAGE)) != TRIAL_CLEAN)
        return;
    enum trial_status status;
    while ((status = close_in(&search, reach->step)) == TRIAL_MISALIGNED && reach->step < WIDEST_STEP)
        reach->step *= 2;
    reach->aligned = status == TRIAL_CLEAN && reach->step > USUAL_STEP;
    if (status == TRIAL_CLEAN && reach->step == USUAL_STEP)
        refine(&search, reach);
    if (search.faulting >= written) {
        reach->least = (uint64_t)search.faulting + 1;
        reach->most = (uint64_t)search.clean;
    }
}
