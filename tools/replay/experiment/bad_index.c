#include "tools/replay/experiment/bad_index.h"

#include <sys/param.h>

#include "tools/model/dtype.h"
#include "tools/replay/experiment/probe.h"
#include "tools/text/text.h"

enum {
    LARGEST_HOLDER = 64 << 20, /* every trial edits all of it on the host */
    WIDEST_ACCESS = 16
};

struct index_search {
    struct prober prober;
    const struct launch *launch;
    const struct reach *reach; /* NULL if the fault is beyond the padding */
    struct guard farthest;     /* the job's own data passes it */
    struct edit edit;          /* once the element is known, it spares that */
    struct bad_index index;
};

static const struct launch_buffer *buffer_of(const struct index_search *search, int buffer)
{
    return &search->launch->buffers.items[buffer];
}

static bool passes_with(struct index_search *search, int64_t value, struct guard guard)
{
    return probe_passes(&search->prober, probe_with_value(search->edit, search->index.position, value),
                        guard);
}

/* A guard `margin` bytes out, or as little farther as the kernel's alignment needs. */
static struct guard guard_at(const struct index_search *search, int buffer, enum side side, int64_t margin)
{
    bool scanned = search->farthest.scanned;
    uint32_t step = scanned ? 1 : search->reach ? search->reach->step : WIDEST_ACCESS;
    return (struct guard){buffer, side, reach_align(buffer_of(search, buffer), side, margin, step), scanned};
}

/* Whether each step of the value moves the end of the accesses. The length of a run of unmasked tiles does
 * not: one more or one less ends in the same tile. A kernel may also mask the next value altogether. */
static bool end_follows_value(struct index_search *search)
{
    const struct guard *farthest = &search->farthest;
    int64_t value = search->index.value, outward = value < 0 ? -1 : 1;
    if (passes_with(search, value - outward, *farthest))
        return false;
    return value == edit_extreme(&search->edit, value < 0) ||
           passes_with(search, value + outward,
                       guard_at(search, farthest->buffer, farthest->side, (int64_t)search->reach->most)) ||
           !passes_with(search, value + outward, guard_at(search, farthest->buffer, farthest->side, 0));
}

/* Finds the buffer that a value as far out as the padding allows leaves. If there is none, the element only
 * switches the fault on, as a count or a flag would. Returns that value, or 0. */
static int64_t find_target(struct index_search *search)
{
    int64_t value = probe_doubling(&search->prober, search->edit, search->farthest, search->index.value);
    int count = (int)search->launch->buffers.count, first = MAX(search->launch->fault.buffer, 0);
    for (int i = 0; value && i < count; i++) {
        search->index.target = (first + i) % count;
        struct guard guard = guard_at(search, search->index.target, value < 0 ? SIDE_START : SIDE_END, 0);
        if (search->index.target != search->index.holder && passes_with(search, value, guard) &&
            !passes_with(search, 0, guard))
            return value;
    }
    return 0;
}

/* The last value inside, if a step of the index is as many bytes as the overrun implies, or else one element.
 */
static int64_t guess_most(const struct index_search *search)
{
    const struct launch_buffer *target = buffer_of(search, search->index.target);
    int64_t size = (int64_t)target->size, value = search->index.value,
            element = buffer_facts_element(&target->known);
    if (!search->reach)
        return size / (element ? element : (int64_t)sizeof(float)) - 1;
    int64_t reach = (int64_t)search->reach->most,
            stride = value < 0 ? reach / -value : (size + reach) / (value + 1);
    return stride ? size / stride - 1 : 0;
}

/* `outside` is a value that is known to leave the target. */
static struct maybe measure_limit(struct index_search *search, enum side side, int64_t outside)
{
    struct prober *prober = &search->prober;
    struct guard guard = guard_at(search, search->index.target, side, 0);
    if (guard.margin || passes_with(search, 0, guard))
        return (struct maybe){0};
    int64_t limit = 0;
    if (side == SIDE_END && outside < 0) {
        int64_t size = (int64_t)buffer_of(search, guard.buffer)->size,
                most = MIN(2 * size, edit_extreme(&search->edit, false));
        int64_t inside = probe_doubling(prober, search->edit, guard, most);
        if (2 * inside > most) /* the kernel masks large values */
            return (struct maybe){0};
        limit = probe_limit(prober, search->edit, guard, inside, MAX(2 * inside, 1), guess_most(search));
    } else if (side == SIDE_END || outside < 0) {
        limit =
            probe_limit(prober, search->edit, guard, 0, outside, side == SIDE_END ? guess_most(search) : 0);
    }
    return (struct maybe){!prober->failed, limit};
}

static uint64_t count_others(const struct index_search *search)
{
    const struct bad_index *index = &search->index;
    const struct launch_buffer *holder = buffer_of(search, index->holder);
    struct edit bad = search->edit;
    uint64_t count = 0;
    bad.low = index->value > 0 && index->most.known ? index->most.value + 1 : index->value;
    bad.high = index->value < 0 && index->least.known ? index->least.value - 1 : index->value;
    for (uint64_t i = 0; i < holder->size / bad.width; i++)
        count += i != index->position && edit_suspects(&bad, edit_read(&bad, holder->contents, i));
    return count;
}

/* The first of the suspects that lie farthest from 0; -1 if there is no suspect. */
static int64_t likeliest_position(const struct launch_buffer *holder, const struct edit *edit)
{
    int64_t position = -1, farthest = 0;
    for (uint64_t i = 0; i < holder->size / edit->width; i++) {
        int64_t value = edit_read(edit, holder->contents, i);
        if (edit_suspects(edit, value) && (value < 0 ? value < farthest : value > farthest)) {
            position = (int64_t)i;
            farthest = value;
        }
    }
    return position;
}

/* An element is named only if the overrun goes when all suspects are 0, comes back with that one alone, and
 * moves with its value. So a marker that the kernel masks is never named. */
static bool try_edit(struct index_search *search, struct edit edit)
{
    const struct launch_buffer *holder = buffer_of(search, edit.buffer);
    int64_t position = likeliest_position(holder, &edit);
    if (position < 0 || probe_passes(&search->prober, edit, search->farthest) ||
        (position = probe_position(&search->prober, edit, search->farthest, (uint64_t)position)) < 0)
        return false;
    struct bad_index *index = &search->index;
    *index = (struct bad_index){
        true,       edit.buffer,        search->farthest.buffer,
        edit.width, (uint64_t)position, .value = edit_read(&edit, holder->contents, (uint64_t)position)};
    search->edit = probe_with_value(edit, index->position, index->value);
    int64_t outside = !search->reach ? find_target(search) : end_follows_value(search) ? index->value : 0;
    if (!outside || search->prober.failed)
        return false;
    index->least = measure_limit(search, SIDE_START, outside);
    index->most = measure_limit(search, SIDE_END, outside);
    index->others = count_others(search);
    return true;
}

/* An index that lands in the padding counts no more steps than there are bytes. Larger values are markers, or
 * no integers at all, and are left alone. */
static bool try_integers(struct index_search *search, struct edit edit)
{
    int64_t most = INT64_MAX;
    if (search->reach)
        most = (int64_t)(buffer_of(search, search->farthest.buffer)->size + search->reach->most);
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        edit.low = side == SIDE_END ? 1 : -most - 1;
        edit.high = side == SIDE_END ? most : -1;
        if ((!search->reach || side == search->farthest.side) && try_edit(search, edit))
            return true;
    }
    return false;
}

/* Pairs of 32-bit integers seldom read as small 64-bit ones. */
static bool looks_wide(const struct launch_buffer *holder)
{
    uint64_t small = 0, large = 0;
    for (uint64_t i = 0; i < holder->size / sizeof(int64_t); i++) {
        int64_t value = edit_read(&(struct edit){.width = sizeof value}, holder->contents, i);
        small += value && value == (int32_t)value;
        large += value != (int32_t)value;
    }
    return holder->size % sizeof(int64_t) == 0 && large <= small;
}

static bool try_holder(struct index_search *search, int buffer, bool typed)
{
    const struct launch_buffer *holder = buffer_of(search, buffer);
    const char *dtype = buffer_facts_kernel_dtype(&holder->known);
    if (!holder->contents || holder->size > LARGEST_HOLDER || buffer == search->farthest.buffer ||
        typed != (dtype != NULL))
        return false;
    if (typed)
        return dtype_size(dtype) && (text_starts_with(dtype, "int") || text_starts_with(dtype, "uint")) &&
               try_integers(search, (struct edit){dtype_size(dtype), *dtype == 'u', .buffer = buffer});
    return (looks_wide(holder) && try_integers(search, (struct edit){sizeof(int64_t), .buffer = buffer})) ||
           try_integers(search, (struct edit){sizeof(int32_t), .buffer = buffer});
}

/* Buffers that are known to hold integers come first. */
static struct bad_index find(struct trials *trials, const struct reach *reach, struct guard farthest)
{
    struct index_search search = {{.trials = trials}, trials->launch, reach, .farthest = farthest};
    for (int typed = 1; typed >= 0; typed--)
        for (int buffer = 0; buffer < (int)search.launch->buffers.count && !search.prober.failed; buffer++)
            if (try_holder(&search, buffer, typed))
                return search.index;
    return (struct bad_index){0};
}

struct bad_index bad_index_near(struct trials *trials, int buffer, enum side side, const struct reach *reach)
{
    return find(trials, reach,
                (struct guard){buffer, side, (int64_t)reach->least - 1, reach->written == reach->most});
}

struct bad_index bad_index_far(struct trials *trials)
{
    return find(trials, NULL, (struct guard){.buffer = -1});
}
