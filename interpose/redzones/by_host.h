/* Painting and scanning by the host, of a zone that it can reach or has a copy of. */
#pragma once

#include <stdbool.h>

#include "kernels/redzones.h"

void by_host_paint(const struct redzone *zone, uint8_t *bytes);
/* Compares the bytes with the pattern of `damage->zone`. If any differ, it fills in the rest of `damage`,
 * except for the tag and the ticket. */
bool by_host_scan(struct redzone_damage *damage, const uint8_t *bytes);
