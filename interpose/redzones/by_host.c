#include "interpose/redzones/by_host.h"

#include <string.h>

#include "interpose/base/numbers.h"

void by_host_paint(const struct redzone *zone, uint8_t *bytes)
{
    for (uint32_t i = 0; i < zone->length; i++)
        bytes[i] = redzone_byte(zone->address + i);
}

bool by_host_scan(struct redzone_damage *damage, const uint8_t *bytes)
{
    const struct redzone *zone = &damage->zone;
    damage->count = 0;
    for (uint32_t i = 0; i < zone->length; i++) {
        uint64_t address = zone->address + i, word = redzone_word(address & ~UINT64_C(7));
        if (address % sizeof word == 0 && zone->length - i >= sizeof word &&
            memcmp(bytes + i, &word, sizeof word) == 0) {
            i += sizeof word - 1;
        } else if (bytes[i] != redzone_byte(address)) {
            damage->first = damage->count++ ? damage->first : i;
            damage->last = i;
        }
    }
    if (!damage->count)
        return false;
    uint32_t start = redzone_sample_start(zone, damage->first);
    memcpy(damage->sample, bytes + start, at_most(zone->length - start, sizeof damage->sample));
    return true;
}
