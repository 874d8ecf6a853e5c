#include "tools/diagnosis/journal/pattern.h"

#include "interpose/shared/options/options.h"
#include "kernels/redzones.h"

enum {
    INDEX = sizeof(uint32_t),
    GUARDED_ZONE = 4096,
    PACKED_ZONE = 512,
    LARGEST_STEP = 16384, /* of an element, or of a row */
    MOST_WORDS = 512
};

uint8_t pattern_byte(uint32_t pattern, uint64_t address)
{
    uint64_t mixed = (address % 65536 / 8 + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return pattern ? redzone_byte(address)
                   : (uint8_t)(((mixed ^ mixed >> 29) >> address % 8 * 8 & 0xf) | 0x90);
}

static uint32_t paint_at(uint32_t pattern, uint64_t address)
{
    uint32_t word = 0;
    for (unsigned i = 0; i < INDEX; i++)
        word |= (uint32_t)pattern_byte(pattern, address + i) << 8 * i;
    return word;
}

/* The indices that would take a pointer to the page. */
struct indices {
    uint32_t least, count;
};

/* A kernel may subtract one from the index, or add its thread's number. None fits if no 32-bit index does. */
static struct indices indices_for(uint64_t pointer, uint64_t page, int64_t step)
{
    int64_t offset = (int64_t)(page - pointer), least = (offset - FAULT_PAGE) / step - 2,
            most = (offset + FAULT_PAGE) / step + 2;
    return least < INT32_MIN || most > UINT32_MAX
               ? (struct indices){0}
               : (struct indices){(uint32_t)least, (uint32_t)(most - least + 1)};
}

static bool fits(struct indices indices, uint32_t index)
{
    return index - indices.least < indices.count;
}

/* The word of paint nearest to the buffer that fits; 0 if none does. No zone crosses a guard page. */
static uint64_t paint_beside(uint32_t pattern, const struct journal_buffer *buffer, struct indices indices)
{
    bool guarded = buffer->protection == PROTECTION_GUARD;
    uint64_t end = (buffer->address + buffer->size + INDEX - 1) / INDEX * INDEX,
             start = buffer->address / INDEX * INDEX;
    bool after = true, before = buffer->memory == MEMORY_PLAIN || buffer->memory == MEMORY_POOL;
    for (uint64_t gap = 0; buffer->protection && gap < (guarded ? GUARDED_ZONE : PACKED_ZONE); gap += INDEX) {
        after &= !guarded || (end + gap) % REDZONE_RUN;
        before &= !guarded || (start - gap) % REDZONE_RUN;
        if (after && fits(indices, paint_at(pattern, end + gap)))
            return end + gap;
        if (before && fits(indices, paint_at(pattern, start - gap - INDEX)))
            return start - gap - INDEX;
    }
    return 0;
}

/* `link` has the pointer and the step. An array is seldom indexed by itself, so its own paint comes last. */
static void try_arguments(const struct heap_snapshot *snapshot, const struct work *work,
                          struct indices indices, struct link link, struct link *best)
{
    for (size_t i = 0; i < work_word_count(work) && i < MOST_WORDS; i++) {
        const struct journal_buffer *buffer = snapshot_argument(snapshot, work, work_word(work, i));
        if (!buffer || !(link.paint = paint_beside(snapshot->pattern, buffer, indices)))
            continue;
        link.buffer = *buffer;
        link.gap =
            journal_buffer_distance(buffer, link.paint) + (buffer->id == link.indexed.id ? GUARDED_ZONE : 0);
        if (snapshot_is_stronger(&link, best))
            *best = link;
    }
}

static bool looks_like_paint(uint32_t index)
{
    return (index & 0xf0f00000) == 0x90900000;
}

/* Powers of two, and three floats. */
static unsigned next_step(unsigned step)
{
    return step == 8 ? 12 : step == 12 ? 16 : 2 * step;
}

struct link pattern_link(const struct heap_snapshot *snapshot, const struct work *work, uint64_t page)
{
    struct link best = {.kind = LINK_NONE, .gap = UINT64_MAX};
    for (size_t i = 0; i < work_word_count(work) && i < MOST_WORDS; i++) {
        const struct journal_buffer *indexed = snapshot_argument(snapshot, work, work_word(work, i));
        for (unsigned step = 1; indexed && step <= LARGEST_STEP; step = next_step(step)) {
            struct indices indices = indices_for(work_word(work, i), page, step);
            struct link link = {LINK_PAINT, .element = step, .indexed = *indexed};
            if (snapshot->filled_with_nans && fits(indices, OPTIONS_NAN_HALF * 0x10001U))
                return (struct link){LINK_FILL, *indexed, .element = step, .indexed = *indexed};
            if (looks_like_paint(indices.least + indices.count / 2))
                try_arguments(snapshot, work, indices, link, &best);
        }
    }
    return best;
}
