#include "interpose/heap/geometry.h"

#include "interpose/base/numbers.h"
#include "interpose/shared/options/suppression.h"

enum {
    LEAST_MARGIN = 256, /* on each side of a buffer that has no guard */
    LONGEST_ZONE = 4096,
    LARGEST_CELL = 16 << 20,
    CELL_SIZES_PER_DOUBLING = 16,
};

struct geometry geometry_for(const struct heap_request *request)
{
    const struct site *site = request->site;
    uint64_t padding = !site->padded   ? 0
                       : site->padding ? site->padding
                                       : suppression_default_padding(request->size);
    return (struct geometry){request->pool, request->size, padding, request->alignment, false, false};
}

static uint64_t margin(const struct geometry *geometry)
{
    return at_least(geometry->padding, geometry->guarded    ? 0
                                       : geometry->in_arena ? LONGEST_ZONE
                                                            : LEAST_MARGIN);
}

static uint64_t least_capacity(const struct geometry *geometry)
{
    return round_up(margin(geometry), geometry->alignment) +
           round_up(geometry->size + margin(geometry), geometry->alignment);
}

bool geometry_is_cell(const struct geometry *geometry)
{
    return !geometry->guarded && !geometry->in_arena && least_capacity(geometry) <= LARGEST_CELL;
}

uint64_t geometry_capacity(const struct geometry *geometry)
{
    uint64_t least = least_capacity(geometry);
    if (!geometry_is_cell(geometry))
        return round_up(least, geometry->in_arena ? ARENA_ALIGNMENT : DEVICE_PAGE);
    uint64_t unit = power_of_two_in(least) / CELL_SIZES_PER_DOUBLING;
    return round_up(least, unit > LEAST_MARGIN ? unit : LEAST_MARGIN);
}

uint64_t geometry_rounding(const struct geometry *geometry)
{
    struct geometry packed = geometry_with_guard(*geometry, false);
    return geometry->guarded && geometry_is_cell(&packed) ? geometry_capacity(geometry) - geometry->size : 0;
}

uint64_t geometry_offset(const struct geometry *geometry, uint64_t capacity, option_choice guard)
{
    if (geometry->guarded && guard == GUARD_AFTER)
        return capacity - round_up(geometry->size + geometry->padding, geometry->alignment);
    return round_up(margin(geometry), geometry->alignment);
}

void geometry_outline(const struct geometry *geometry, uint64_t address, uint64_t start, uint64_t end,
                      struct paint *paint)
{
    uint64_t before = at_most(address - start, LONGEST_ZONE),
             after = at_most(end - (address + geometry->size), LONGEST_ZONE);
    paint->zone_count = 0;
    if (before && !geometry->padding)
        paint->zones[paint->zone_count++] = (struct zone){address - before, before};
    if (after && !geometry->padding)
        paint->zones[paint->zone_count++] = (struct zone){address + geometry->size, after};
}
