#include "interpose/heap/slot.h"

#include "interpose/base/numbers.h"
#include "interpose/base/settings.h"
#include "interpose/timeline/order.h"

enum {
    LEAST_MARGIN = 256, /* on each side of a buffer that has no guard */
    LONGEST_ZONE = 4096,
    LARGEST_CELL = 16 << 20,
    CELL_SIZES_PER_DOUBLING = 16,
};

struct arena *slot_arena(const struct device *device)
{
    static struct arena arenas[JOURNAL_MOST_DEVICES];
    return &arenas[device->index];
}

uint64_t slot_budget(const struct device *device)
{
    return settings()->budget.bytes + (uint64_t)((double)device->memory * settings()->budget.percent / 100);
}

static uint64_t margin(const struct shape *shape)
{
    return shape->guarded || shape->padding > LEAST_MARGIN ? shape->padding : LEAST_MARGIN;
}

static uint64_t least_room(const struct shape *shape)
{
    return round_up(margin(shape), shape->alignment) +
           round_up(shape->size + margin(shape), shape->alignment);
}

bool slot_is_cell(const struct shape *shape)
{
    return !shape->guarded && least_room(shape) <= LARGEST_CELL;
}

uint64_t slot_room_for(const struct shape *shape)
{
    uint64_t least = least_room(shape);
    if (!slot_is_cell(shape))
        return round_up(least, DEVICE_PAGE);
    uint64_t unit = (UINT64_C(1) << (63 - __builtin_clzll(least))) / CELL_SIZES_PER_DOUBLING;
    return round_up(least, unit > LEAST_MARGIN ? unit : LEAST_MARGIN);
}

uint64_t slot_rounding(const struct slot *slot)
{
    return slot->shape.guarded ? slot_room_for(&slot->shape) - slot->shape.size : 0;
}

uint64_t slot_unused(const struct slot *slot)
{
    return slot->shape.guarded ? slot->room - slot_room_for(&slot->shape) : 0;
}

uint64_t slot_place(const struct slot *slot)
{
    const struct shape *shape = &slot->shape;
    if (shape->guarded && settings()->guard == GUARD_AFTER)
        return slot->start + slot->room - round_up(shape->size + shape->padding, shape->alignment);
    return slot->start + round_up(margin(shape), shape->alignment);
}

static struct redzone zone_at(const struct slot *slot, uint64_t address, uint64_t length,
                              enum redzone_action action)
{
    return (struct redzone){address, (uint32_t)length, action, slot->buffer.record.id, slot->clean_since};
}

bool slot_has_zones(const struct slot *slot)
{
    return !slot->shape.padding && slot->shape.size < slot->room;
}

size_t slot_zones(const struct slot *slot, enum redzone_action action, struct redzone zones[SLOT_ZONES])
{
    uint64_t first = slot->buffer.record.address, end = first + slot->shape.size;
    uint64_t before = at_most(first - slot->start, LONGEST_ZONE),
             after = at_most(slot->start + slot->room - end, LONGEST_ZONE);
    size_t count = 0;
    if (!slot_has_zones(slot))
        return 0;
    if (before)
        zones[count++] = zone_at(slot, first - before, before, action);
    if (after)
        zones[count++] = zone_at(slot, end, after, action);
    return count;
}

struct redzone slot_body(const struct slot *slot, enum redzone_action action)
{
    return zone_at(slot, slot->buffer.record.address, at_most(slot->shape.size, REDZONE_PERIOD), action);
}

bool slot_is_quiet(const struct slot *slot)
{
    return !slot->busy && order_passed(slot->freed) && order_passed(slot->ours);
}
