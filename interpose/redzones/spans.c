#include "interpose/redzones/spans.h"

#include <stdlib.h>

/* A few written bytes may happen to equal the pattern. */
enum {
    LUCKY_BYTES = 8
};

bool spans_reach_start(const struct damaged_zone *zone)
{
    return zone->damage.first < LUCKY_BYTES;
}

bool spans_reach_end(const struct damaged_zone *zone)
{
    return zone->damage.last + LUCKY_BYTES >= zone->damage.zone.length;
}

static int by_address(const void *one, const void *other)
{
    const struct redzone_damage *a = one, *b = other;
    if (a->zone.address != b->zone.address)
        return a->zone.address < b->zone.address ? -1 : 1;
    return (a->ticket > b->ticket) - (a->ticket < b->ticket);
}

void spans_sort(struct damaged_zone *zones, size_t count)
{
    qsort(zones, count, sizeof *zones, by_address);
}

static bool continues_into(const struct damaged_zone *from, const struct damaged_zone *to)
{
    if (!from->slab || from->slab != to->slab)
        return false;
    if (from->damage.zone.address == to->damage.zone.address) /* scanned twice while the write went on */
        return from->damage.zone.buffer == to->damage.zone.buffer;
    if (!spans_reach_end(from) || !spans_reach_start(to))
        return false;
    if (from->side == ZONE_BEFORE) /* through the buffer */
        return to->damage.zone.buffer == from->damage.zone.buffer;
    return to->side != ZONE_AFTER;
}

size_t spans_length(const struct damaged_zone *zones, size_t count)
{
    size_t length = 1;
    while (length < count && continues_into(&zones[length - 1], &zones[length]))
        length++;
    return length;
}
