#include "tools/diagnosis/journal/scene.h"

#include <stdlib.h>

#define MIB (UINT64_C(1) << 20)
/* Buffers lie a few hundred MiB apart, so a wild index comes this close to the wrong one only by rare chance.
 */
#define ADJACENT (2 * MIB)
#define NEAR (16 * MIB)
/* With only one buffer among the arguments there is no other to mistake it for. */
#define NEAR_THE_ONLY_ONE (65536 * MIB)
/* A wrapped index that was also slightly out of range, such as an unsigned -1. */
#define WRAP_TOLERANCE MIB

static int by_address(const void *one, const void *other)
{
    const struct journal_buffer *a = one, *b = other;
    return a->address != b->address ? (a->address > b->address) - (a->address < b->address)
                                    : (a->id > b->id) - (a->id < b->id);
}

static bool is_sane(const struct journal_buffer *buffer)
{
    return buffer->id && buffer->size && buffer->address < UINT64_MAX / 4 && buffer->size < UINT64_MAX / 4;
}

static void consider(struct scene *scene, struct arena *arena, const struct journal_buffer *buffer)
{
    if (is_sane(buffer) && buffer->born <= scene->number &&
        (!buffer->died || scene->number < buffer->died ||
         (buffer->quarantine && buffer->protection == PROTECTION_GUARD)))
        *LIST_ADD(arena, &scene->buffers) = *buffer;
}

struct scene scene_at(const struct inquiry *inquiry, struct arena *arena, uint64_t number,
                      const struct journal_buffer *extra)
{
    const struct journal *journal = inquiry->journal;
    struct scene scene = {.number = number};
    struct journal_buffer buffer;
    for (uint64_t id = 1; JOURNAL_GET(journal, SECTION_BUFFERS, id, &buffer); id++)
        consider(&scene, arena, &buffer);
    for (uint64_t back = 0; back < journal_held(journal, SECTION_FREES); back++)
        if (JOURNAL_GET(journal, SECTION_FREES, journal_total(journal, SECTION_FREES) - back, &buffer))
            consider(&scene, arena, &buffer);
    consider(&scene, arena, extra);
    if (scene.buffers.count)
        qsort(scene.buffers.items, scene.buffers.count, sizeof buffer, by_address);
    /* A buffer that was trapped after its free is there twice, and only one record says so. */
    for (size_t i = 1; i < scene.buffers.count; i++)
        if (scene.buffers.items[i].id == scene.buffers.items[i - 1].id && !scene.buffers.items[i].quarantine)
            scene.buffers.items[i].quarantine = scene.buffers.items[i - 1].quarantine;
    return scene;
}

/* How many buffers start at or below the address. */
static size_t below(const struct scene *scene, uint64_t address)
{
    size_t low = 0;
    for (size_t high = scene->buffers.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (scene->buffers.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct journal_buffer *scene_find(const struct scene *scene, uint64_t address)
{
    size_t count = below(scene, address);
    const struct journal_buffer *buffer = count ? &scene->buffers.items[count - 1] : NULL;
    return buffer && address - buffer->address <= buffer->size ? buffer : NULL;
}

static bool overlaps(const struct journal_buffer *buffer, uint64_t page, uint64_t length)
{
    return page < buffer->address + buffer->size && page + length > buffer->address;
}

static uint64_t gap_to(const struct journal_buffer *buffer, uint64_t page, uint64_t length)
{
    return overlaps(buffer, page, length) ? 0
           : page > buffer->address       ? page - buffer->address - buffer->size
                                          : buffer->address - page - length + 1;
}

/* A signed index that has passed 2^31 is the classic case, so the element size that fits it is tried first.
 */
static bool find_wrap(struct link *link, uint64_t page)
{
    static const unsigned elements[] = {4, 2, 1, 8, 16}, powers[] = {32, 32, 31};
    const struct journal_buffer *buffer = &link->buffer;
    for (size_t round = 0; round < sizeof powers / sizeof *powers; round++)
        for (size_t i = 0; i < sizeof elements / sizeof *elements; i++) {
            uint64_t shift = (uint64_t)elements[i] << powers[round],
                     meant = (page < buffer->address ? page + shift : page - shift) - buffer->address;
            bool fits = round == 0
                            ? page < buffer->address && meant < buffer->size && meant + FAULT_PAGE > shift / 2
                            : meant + WRAP_TOLERANCE < buffer->size + 2 * WRAP_TOLERANCE;
            if (fits && link->gap > shift / 16) {
                link->element = elements[i];
                link->power = powers[round];
                return true;
            }
        }
    return false;
}

static struct link link_to(const struct journal_buffer *buffer, bool named, uint64_t page, uint64_t length)
{
    struct link link = {LINK_NONE, *buffer, gap_to(buffer, page, length), 0, 0};
    if (overlaps(buffer, page, length))
        link.kind = LINK_INSIDE;
    else if (link.gap < ADJACENT)
        link.kind = named ? LINK_ADJACENT : LINK_UNNAMED;
    else if (named && find_wrap(&link, page))
        link.kind = LINK_WRAPPED;
    else if (named && link.gap < (buffer->size > NEAR ? buffer->size : NEAR))
        link.kind = LINK_NEAR;
    return link;
}

bool scene_is_stronger(const struct link *one, const struct link *other)
{
    return one->kind < other->kind || (one->kind == other->kind && one->gap < other->gap);
}

struct link scene_link(const struct scene *scene, const struct work *work, uint64_t page, uint64_t length)
{
    struct link best = {.kind = LINK_NONE, .gap = UINT64_MAX}, link;
    bool several = false;
    if (page >= UINT64_MAX / 4)
        return best;
    for (size_t i = 0; work && i < work_word_count(work); i++) {
        const struct journal_buffer *buffer = scene_find(scene, work_word(work, i));
        if (!buffer)
            continue;
        several |= best.buffer.id && buffer->id != best.buffer.id;
        link = link_to(buffer, true, page, length);
        if (scene_is_stronger(&link, &best))
            best = link;
    }
    if (best.kind == LINK_NONE && !several && best.gap < NEAR_THE_ONLY_ONE)
        best.kind = LINK_NEAR;
    size_t count = below(scene, page + length - 1);
    for (size_t i = count ? count - 1 : 0; i <= count && i < scene->buffers.count; i++) {
        link = link_to(&scene->buffers.items[i], false, page, length);
        if (link.kind != LINK_NONE && scene_is_stronger(&link, &best))
            best = link;
    }
    return best;
}

bool scene_last_freed(const struct inquiry *inquiry, uint64_t number, uint64_t page,
                      struct journal_buffer *buffer)
{
    const struct journal *journal = inquiry->journal;
    for (uint64_t back = 0; back < journal_held(journal, SECTION_FREES); back++)
        if (JOURNAL_GET(journal, SECTION_FREES, journal_total(journal, SECTION_FREES) - back, buffer) &&
            is_sane(buffer) && buffer->born <= number && overlaps(buffer, page, FAULT_PAGE))
            return true;
    return false;
}
