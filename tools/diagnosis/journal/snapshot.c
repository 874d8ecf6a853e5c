#include "tools/diagnosis/journal/snapshot.h"
#include "tools/diagnosis/journal/pattern.h"

#include <stdlib.h>

#define MIB (UINT64_C(1) << 20)
/* Buffers lie a few hundred MiB apart, so a wild index rarely comes this close to the wrong one. */
#define ADJACENT (2 * MIB)
#define NEAR (128 * MIB) /* the least that is left unmapped beside a mapping */
/* With only one buffer among the arguments, even a distant fault is blamed on it. */
#define NEAR_THE_ONLY_ONE (65536 * MIB)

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

static void consider(struct heap_snapshot *snapshot, struct arena *arena, const struct journal_buffer *buffer)
{
    if (is_sane(buffer) && buffer->born <= snapshot->number &&
        (!buffer->died || snapshot->number < buffer->died ||
         (buffer->quarantine && buffer->protection == PROTECTION_GUARD)))
        *LIST_ADD(arena, &snapshot->buffers) = *buffer;
}

struct heap_snapshot snapshot_at(const struct diagnosis_context *diagnosis, struct arena *arena,
                                 uint64_t number, const struct journal_buffer *extra)
{
    const struct journal *journal = diagnosis->journal;
    struct heap_snapshot snapshot = {.number = number,
                                     .pattern = journal->header.pattern,
                                     .filled_with_nans = journal->header.filled_with_nans};
    struct journal_buffer buffer;
    for (uint64_t id = 1; JOURNAL_GET(journal, SECTION_BUFFERS, id, &buffer); id++)
        consider(&snapshot, arena, &buffer);
    for (uint64_t back = 0; back < journal_held(journal, SECTION_FREES); back++)
        if (JOURNAL_GET(journal, SECTION_FREES, journal_total(journal, SECTION_FREES) - back, &buffer))
            consider(&snapshot, arena, &buffer);
    consider(&snapshot, arena, extra);
    if (snapshot.buffers.count)
        qsort(snapshot.buffers.items, snapshot.buffers.count, sizeof buffer, by_address);
    /* A buffer that was quarantined after its free has two records, and only one shows the quarantine. */
    for (size_t i = 1; i < snapshot.buffers.count; i++)
        if (snapshot.buffers.items[i].id == snapshot.buffers.items[i - 1].id &&
            !snapshot.buffers.items[i].quarantine)
            snapshot.buffers.items[i].quarantine = snapshot.buffers.items[i - 1].quarantine;
    return snapshot;
}

/* How many buffers start at or below the address. */
static size_t below(const struct heap_snapshot *snapshot, uint64_t address)
{
    size_t low = 0;
    for (size_t high = snapshot->buffers.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (snapshot->buffers.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct journal_buffer *snapshot_find(const struct heap_snapshot *snapshot, uint64_t address)
{
    size_t count = below(snapshot, address);
    const struct journal_buffer *buffer = count ? &snapshot->buffers.items[count - 1] : NULL;
    return buffer && journal_buffer_reaches(buffer, address) ? buffer : NULL;
}

const struct journal_buffer *snapshot_argument(const struct heap_snapshot *snapshot, const struct work *work,
                                               uint64_t address)
{
    LIST_EACH (own, &work->own_buffers)
        if (is_sane(own) && journal_buffer_reaches(own, address))
            return own;
    return snapshot_find(snapshot, address);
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

static bool find_wrap(struct link *link, uint64_t page)
{
    link->wrap = wrapped_index_fit(page, FAULT_PAGE, link->buffer.address, link->buffer.size);
    return link->wrap.element;
}

static struct link link_to(const struct journal_buffer *buffer, bool is_argument, uint64_t page,
                           uint64_t length)
{
    struct link link = {LINK_NONE, *buffer, .gap = gap_to(buffer, page, length)};
    if (overlaps(buffer, page, length))
        link.kind = LINK_INSIDE;
    else if (link.gap < ADJACENT)
        link.kind = is_argument ? LINK_ADJACENT : LINK_NOT_ARGUMENT;
    else if (is_argument && find_wrap(&link, page))
        link.kind = LINK_WRAPPED;
    else if (is_argument && link.gap < (buffer->size > NEAR ? buffer->size : NEAR))
        link.kind = LINK_NEAR;
    return link;
}

bool snapshot_is_stronger(const struct link *one, const struct link *other)
{
    return one->kind < other->kind || (one->kind == other->kind && one->gap < other->gap);
}

struct link snapshot_link(const struct heap_snapshot *snapshot, const struct work *work, uint64_t page,
                          uint64_t length)
{
    struct link best = {.kind = LINK_NONE, .gap = UINT64_MAX}, link;
    bool several = false;
    if (page >= UINT64_MAX / 4)
        return work ? pattern_link(snapshot, work, page) : best;
    for (size_t i = 0; work && i < work_word_count(work); i++) {
        const struct journal_buffer *buffer = snapshot_argument(snapshot, work, work_word(work, i));
        if (!buffer)
            continue;
        several |= best.buffer.id && buffer->id != best.buffer.id;
        link = link_to(buffer, true, page, length);
        if (snapshot_is_stronger(&link, &best))
            best = link;
    }
    if (best.kind == LINK_NONE && !several && best.gap < NEAR_THE_ONLY_ONE)
        best.kind = LINK_NEAR;
    if (work && best.kind > LINK_ADJACENT && (link = pattern_link(snapshot, work, page)).kind != LINK_NONE)
        best = link;
    size_t count = below(snapshot, page + length - 1);
    for (size_t i = count ? count - 1 : 0; i <= count && i < snapshot->buffers.count; i++) {
        const struct journal_buffer *near = &snapshot->buffers.items[i],
                                    *own = work ? work_own_buffer(work, near) : NULL;
        link = link_to(own && is_sane(own) ? own : near, false, page, length);
        if (link.kind != LINK_NONE && snapshot_is_stronger(&link, &best))
            best = link;
    }
    return best;
}

bool snapshot_last_freed(const struct diagnosis_context *diagnosis, uint64_t number, uint64_t page,
                         struct journal_buffer *buffer)
{
    const struct journal *journal = diagnosis->journal;
    for (uint64_t back = 0; back < journal_held(journal, SECTION_FREES); back++)
        if (JOURNAL_GET(journal, SECTION_FREES, journal_total(journal, SECTION_FREES) - back, buffer) &&
            is_sane(buffer) && buffer->born <= number && overlaps(buffer, page, FAULT_PAGE))
            return true;
    return false;
}
