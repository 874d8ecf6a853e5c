#include "tools/replay/experiment/probe.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    MOST_FAULTS = 24,
    PARTS = 64 /* a search makes up to this many clean trials for each fault */
};

static struct trial_result run(struct prober *prober, struct trial trial)
{
    prober->failed |= prober->faults >= MOST_FAULTS;
    if (prober->failed)
        return (struct trial_result){.status = TRIAL_REJECTED};
    struct trial_result result = trials_run(prober->trials, trial);
    prober->faults += result.status == TRIAL_UNMAPPED;
    prober->failed = result.status != TRIAL_CLEAN && result.status != TRIAL_UNMAPPED;
    return result;
}

static bool writes_past(struct prober *prober, struct edit edit, struct guard guard, uint8_t fill)
{
    uint64_t size = prober->trials->launch->buffers.items[guard.buffer].size, margin = (uint64_t)guard.margin;
    struct trial_result result =
        run(prober, (struct trial){guard.buffer, .edit = edit, .painted = true, .fill = fill});
    return result.status == TRIAL_UNMAPPED ||
           (guard.side == SIDE_END ? result.written_end > size + margin : result.written_before > margin);
}

bool probe_passes(struct prober *prober, struct edit edit, struct guard guard)
{
    /* A store may equal one fill, but not both. */
    if (guard.scanned)
        return writes_past(prober, edit, guard, 0xff) || writes_past(prober, edit, guard, 0x7b);
    struct trial trial = {MAX(guard.buffer, 0), .edit = edit, .guarded = guard.buffer >= 0,
                          .side = guard.side, .margin = guard.margin};
    return run(prober, trial).status == TRIAL_UNMAPPED;
}

static struct edit sparing(struct edit edit, uint64_t first, uint64_t end)
{
    edit.spared = first;
    edit.spared_end = end;
    return edit;
}

struct edit probe_with_value(struct edit edit, uint64_t position, int64_t value)
{
    edit.replaces = true;
    edit.value = value;
    return sparing(edit, position, position + 1);
}

int64_t probe_position(struct prober *prober, struct edit edit, struct guard guard, uint64_t guess)
{
    if (probe_passes(prober, sparing(edit, guess, guess + 1), guard))
        return (int64_t)guess;
    uint64_t first = 0, end = prober->trials->launch->buffers.items[edit.buffer].size / edit.width, part;
    do {
        part = howmany(end - first, PARTS);
        while (first < end && !probe_passes(prober, sparing(edit, first, first + part), guard))
            first += part;
        if (first >= end)
            return -1;
        end = MIN(end, first + part);
    } while (part > 1);
    return (int64_t)first;
}

static bool value_passes(struct prober *prober, struct edit edit, struct guard guard, int64_t value)
{
    return probe_passes(prober, probe_with_value(edit, edit.spared, value), guard);
}

int64_t probe_doubling(struct prober *prober, struct edit edit, struct guard guard, int64_t most)
{
    int64_t clean = 0;
    for (int64_t next = most < 0 ? -1 : 1;
         (most < 0 ? next >= most : next <= most) && !value_passes(prober, edit, guard, next); next *= 2) {
        clean = next;
        if (llabs(next) > INT64_MAX / 2)
            break;
    }
    return clean;
}

int64_t probe_limit(struct prober *prober, struct edit edit, struct guard guard, int64_t inside,
                    int64_t outside, int64_t guess)
{
    int64_t one = outside > inside ? 1 : -1;
    for (int64_t value = guess; value != guess + 2 * one; value += one)
        if (value > MIN(inside, outside) && value < MAX(inside, outside))
            *(value_passes(prober, edit, guard, value) ? &outside : &inside) = value;
    while (outside != inside + one && !prober->failed) {
        int64_t stride = (outside - inside) / PARTS + one;
        while ((outside - inside - stride) * one > 0 && !value_passes(prober, edit, guard, inside + stride))
            inside += stride;
        if ((outside - inside - stride) * one > 0)
            outside = inside + stride;
    }
    return inside;
}
