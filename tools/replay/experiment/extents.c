#include "tools/replay/experiment/extents.h"

#include <string.h>
#include <sys/param.h>

enum {
    MOST_FAULTS = 24,
    MOST_TIMEOUTS = 2
};

struct extent_bounds {
    struct variation variation;
    bool usable;
    uint64_t least, most;
};

static bool is_scanned(const struct extents *extents)
{
    return extents->reach->written == extents->reach->most;
}

static struct trial_result run(struct extents *extents, struct trial trial)
{
    if (extents->faults >= MOST_FAULTS || extents->trials->timeouts >= MOST_TIMEOUTS)
        return (struct trial_result){.status = TRIAL_REJECTED};
    trial.buffer = extents->buffer;
    struct trial_result result = trials_run(extents->trials, trial);
    extents->faults += result.status != TRIAL_CLEAN && result.status != TRIAL_REJECTED;
    return result;
}

static struct extent_bounds scan(struct extents *extents, struct variation variation)
{
    static const uint8_t fills[] = {0xff, 0x7b};
    struct extent_bounds bounds = {variation, .usable = true};
    for (size_t i = 0; bounds.usable && i < sizeof fills; i++) {
        struct trial_result result = run(
            extents,
            (struct trial){.variation = variation, .painted = true, .painted_over = true, .fill = fills[i]});
        bounds.usable = result.status == TRIAL_CLEAN;
        bounds.least = bounds.most = MAX(bounds.most, result.written_end);
    }
    return bounds;
}

/* A varied launch may fault for reasons of its own, so it first runs with all the padding. */
static struct extent_bounds *bounds_of(struct extents *extents, struct variation variation)
{
    LIST_EACH (bounds, &extents->known)
        if (memcmp(&bounds->variation, &variation, sizeof variation) == 0)
            return bounds;
    struct extent_bounds *bounds = LIST_ADD(extents->arena, &extents->known);
    *bounds = is_scanned(extents)
                  ? scan(extents, variation)
                  : (struct extent_bounds){
                        variation, run(extents, (struct trial){.variation = variation}).status == TRIAL_CLEAN,
                        0, UINT64_MAX};
    return bounds;
}

enum answer extents_within(struct extents *extents, struct variation variation, uint64_t extent)
{
    const struct launch_buffer *buffer = &extents->trials->launch->buffers.items[extents->buffer];
    if (extent > buffer->size + (uint64_t)trials_padding(extents->trials, extents->buffer))
        return ANSWER_UNKNOWN;
    struct extent_bounds *bounds = bounds_of(extents, variation);
    int64_t margin = reach_align(buffer, SIDE_END, (int64_t)(extent - buffer->size), extents->reach->step);
    extent = is_scanned(extents) ? extent : buffer->size + (uint64_t)margin;
    if (bounds->usable && extent >= bounds->least && extent < bounds->most) {
        enum trial_status status =
            run(extents, (struct trial){.variation = variation, .guarded = true, .margin = margin}).status;
        if (status == TRIAL_CLEAN)
            bounds->most = extent;
        else if (status == TRIAL_UNMAPPED)
            bounds->least = extent + 1;
        else
            bounds->usable = false;
    }
    return !bounds->usable ? ANSWER_UNKNOWN : extent >= bounds->most ? ANSWER_YES : ANSWER_NO;
}

bool extents_equal(struct extents *extents, struct variation variation, uint64_t extent)
{
    uint64_t step = is_scanned(extents) ? 1 : extents->reach->step;
    return extent >= step && extents_within(extents, variation, extent) == ANSWER_YES &&
           extents_within(extents, variation, extent - step) == ANSWER_NO;
}

bool extents_can_tell(const struct extents *extents, uint64_t smaller, uint64_t larger)
{
    return larger >= smaller + (is_scanned(extents) ? 1 : extents->reach->step);
}

bool extents_start_below(struct extents *extents, struct variation variation, uint64_t offset)
{
    const struct launch_buffer *buffer = &extents->trials->launch->buffers.items[extents->buffer];
    int64_t margin = reach_align(buffer, SIDE_START, -(int64_t)offset, extents->reach->step);
    return bounds_of(extents, variation)->usable &&
           run(extents,
               (struct trial){.variation = variation, .guarded = true, .side = SIDE_START, .margin = margin})
                   .status == TRIAL_UNMAPPED;
}
