#include "tools/diagnosis/journal/pattern.h"

#include "interpose/shared/options/options.h"
#include "kernels/redzones.h"

enum {
    SEARCHED = 512,       /* bytes on each side; with more, some word would often fit by chance */
    LARGEST_STEP = 16384, /* of an element, or of a row */
    MOST_WORDS = 512,
    MOST_WORDS_IF_WIDE = 32
};

/* The fewest bits of an address that any GPU keeps. */
#define ADDRESS_SPACE (UINT64_C(1) << 49)

uint8_t pattern_byte(uint32_t pattern, uint64_t address)
{
    uint64_t mixed = (address % 65536 / 8 + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return pattern ? redzone_byte(address)
                   : (uint8_t)(((mixed ^ mixed >> 29) >> address % 8 * 8 & 0xf) | 0x90);
}

/* How a kernel may have come to the faulting page: from a pointer, by an index of `width` bytes. */
struct indexing {
    uint64_t pointer, page, step;
    unsigned width;
};

static uint64_t paint_at(uint32_t pattern, uint64_t address, unsigned width)
{
    uint64_t word = 0;
    for (unsigned i = 0; i < width; i++)
        word |= (uint64_t)pattern_byte(pattern, address + i) << 8 * i;
    return word;
}

/* A kernel may subtract one from the index, or add its thread's number. */
static bool leads_there(struct indexing way, uint64_t index)
{
    uint64_t leeway = FAULT_PAGE + 2 * way.step;
    return (way.pointer + index * way.step - way.page + leeway) % ADDRESS_SPACE <= 2 * leeway;
}

static bool fits(struct indexing way, uint64_t word)
{
    return leads_there(way, word) ||
           (way.width == sizeof(int32_t) && leads_there(way, (uint64_t)(int32_t)word));
}

/* The word of paint nearest to the buffer that fits; 0 if none does. No zone crosses a guard page. */
static uint64_t paint_beside(uint32_t pattern, const struct journal_buffer *buffer, struct indexing way)
{
    bool guarded = buffer->protection == PROTECTION_GUARD;
    uint64_t width = way.width, end = (buffer->address + buffer->size + width - 1) / width * width,
             start = buffer->address / width * width;
    bool after = true, before = buffer->memory == MEMORY_PLAIN || buffer->memory == MEMORY_POOL;
    for (uint64_t gap = 0; buffer->protection && gap < SEARCHED; gap += width) {
        after &= !guarded || (end + gap) % REDZONE_RUN;
        before &= !guarded || (start - gap) % REDZONE_RUN;
        if (after && fits(way, paint_at(pattern, end + gap, way.width)))
            return end + gap;
        if (before && fits(way, paint_at(pattern, start - gap - width, way.width)))
            return start - gap - width;
    }
    return 0;
}

static size_t most_words(struct indexing way)
{
    return way.width == sizeof(int32_t) ? MOST_WORDS : MOST_WORDS_IF_WIDE;
}

/* An array is seldom indexed by itself, so its own paint comes last. */
static void try_arguments(const struct heap_snapshot *snapshot, const struct work *work, struct indexing way,
                          const struct journal_buffer *indexed, struct link *best)
{
    struct link link = {LINK_PAINT, .element = (unsigned)way.step, .indexed = *indexed};
    for (size_t i = 0; i < work_word_count(work) && i < most_words(way); i++) {
        const struct journal_buffer *buffer = snapshot_argument(snapshot, work, work_word(work, i));
        if (!buffer || !(link.paint = paint_beside(snapshot->pattern, buffer, way)))
            continue;
        link.buffer = *buffer;
        link.gap = journal_buffer_distance(buffer, link.paint) + (buffer->id == indexed->id ? SEARCHED : 0);
        if (snapshot_is_stronger(&link, best))
            *best = link;
    }
}

/* This spares most searches. Of a 64-bit index too little is left in the address for it. */
static bool may_be_paint(struct indexing way)
{
    int64_t index = (int64_t)(way.page - way.pointer) / (int64_t)way.step;
    return way.width == sizeof(int32_t) ? (index & 0xf0f00000) == 0x90900000
                                        : index > UINT32_MAX || index < INT32_MIN;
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
        for (unsigned width = sizeof(int32_t); indexed && width <= sizeof(int64_t); width *= 2)
            for (unsigned step = 1; step <= LARGEST_STEP; step = next_step(step)) {
                struct indexing way = {work_word(work, i), page, step, width};
                if (snapshot->filled_with_nans &&
                    fits(way, OPTIONS_NAN_HALF * UINT64_C(0x1000100010001) >> (64 - 8 * width)))
                    return (struct link){LINK_FILL, *indexed, .element = step, .indexed = *indexed};
                if (may_be_paint(way) && i < most_words(way))
                    try_arguments(snapshot, work, way, indexed, &best);
            }
    }
    return best;
}
