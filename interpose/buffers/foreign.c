#include "interpose/buffers/foreign.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "interpose/base/lock.h"
#include "interpose/buffers/records.h"
#include "interpose/shared/hash.h"

enum {
    RECENT_BITS = 6
};

static struct range {
    struct buffer buffer;
    bool unwatched;
    struct range *prev, *next;
} * ranges GUARDED_BY(main_lock);
static void *tree GUARDED_BY(main_lock);
/* A server asks about the same pinned buffers in each step, and by then the tree has left the caches. */
static struct range *recent[1 << RECENT_BITS] GUARDED_BY(main_lock);

/* Ranges that overlap are equal. */
static int compare(const void *one, const void *other)
{
    const struct journal_buffer *a = one, *b = other;
    return a->address + a->size <= b->address ? -1 : b->address + b->size <= a->address;
}

static struct range *overlapping(uint64_t address, uint64_t size) REQUIRES(main_lock)
{
    struct range **node = tfind(&(struct journal_buffer){.address = address, .size = size}, &tree, compare);
    return node ? *node : NULL;
}

static struct range *holding(uint64_t address) REQUIRES(main_lock)
{
    struct range **entry = &recent[hash_index(address, RECENT_BITS)];
    if (*entry && address - (*entry)->buffer.record.address < (*entry)->buffer.record.size)
        return *entry;
    return *entry = address < UINT64_MAX ? overlapping(address, 1) : NULL;
}

static void close_range(struct range *range, uint32_t site, uint32_t stream) REQUIRES(main_lock)
{
    memset(recent, 0, sizeof recent);
    tdelete(range, &tree, compare);
    DL_DELETE(ranges, range);
    records_close(&range->buffer, site, stream);
    free(range);
}

void foreign_add(struct journal_buffer record)
{
    struct range *range = record.size ? calloc(1, sizeof *range) : NULL;
    if (!range)
        return;
    range->buffer.record = record;
    lock_take(&main_lock);
    for (struct range *stale; (stale = overlapping(record.address, record.size));)
        close_range(stale, 0, 0);
    if (tsearch(range, &tree, compare)) {
        DL_APPEND(ranges, range);
        records_open(&range->buffer);
    } else {
        free(range);
    }
    lock_drop(&main_lock);
}

void foreign_remove(uint64_t address, uint64_t size, uint32_t site, uint32_t stream)
{
    lock_take(&main_lock);
    for (struct range *range;
         (range = overlapping(address, size)) && range->buffer.record.address >= address;)
        close_range(range, site, stream);
    lock_drop(&main_lock);
}

void foreign_set_access(uint64_t address, uint64_t size, int device, bool allowed)
{
    lock_take(&main_lock);
    for (uint64_t at = address; at < address + size;) {
        struct range *range = holding(at);
        if (!range)
            break;
        struct journal_buffer *record = &range->buffer.record;
        record->access = (record->access & ~(UINT64_C(1) << device)) | (uint64_t)allowed << device;
        records_update(&range->buffer);
        at = record->address + record->size;
    }
    lock_drop(&main_lock);
}

void foreign_forget_context(uint32_t context)
{
    struct range *range, *next;
    lock_take(&main_lock);
    DL_FOREACH_SAFE (ranges, range, next) {
        const struct journal_buffer *record = &range->buffer.record;
        if (record->context == context && record->memory != MEMORY_POOL && record->memory != MEMORY_MAPPED)
            close_range(range, 0, 0);
    }
    lock_drop(&main_lock);
}

const struct journal_buffer *foreign_find(uint64_t address)
{
    const struct range *range = holding(address);
    return range ? &range->buffer.record : NULL;
}

void foreign_never_watch(uint64_t address)
{
    lock_take(&main_lock);
    struct range *range = holding(address);
    if (range)
        range->unwatched = true;
    lock_drop(&main_lock);
}

const struct journal_buffer *foreign_find_watchable(uint64_t address)
{
    const struct range *range = holding(address);
    return range && !range->unwatched ? &range->buffer.record : NULL;
}

void foreign_each(void (*visit)(const struct journal_buffer *record, void *data), void *data)
{
    for (const struct range *range = ranges; range; range = range->next)
        visit(&range->buffer.record, data);
}
