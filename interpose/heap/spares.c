#include "interpose/heap/spares.h"

#include "interpose/base/numbers.h"
#include "interpose/heap/arena.h"
#include "interpose/heap/mappings.h"
#include "interpose/heap/slot.h"
#include "interpose/timeline/order.h"

enum {
    MOST_SPARES = 16,
    /* Larger cells come so few to a slab that spares would make other sizes need new ones. */
    LARGEST_SPARE_CELL = 1 << 20
};

/* None for a geometry's first two new slots, and then twice as many each time. */
static unsigned spares_wanted(struct heap *heap, const struct geometry *geometry) REQUIRES(main_lock)
{
    uint64_t hash = hash_bytes(0, geometry, sizeof *geometry);
    for (struct demand *demand = heap->demands; demand < heap->demands + DEMANDS_REMEMBERED; demand++)
        if (demand->geometry == hash) {
            demand->slots = (unsigned)at_most(2 * (uint64_t)demand->slots, MOST_SPARES);
            return demand->slots > 2 ? demand->slots : 0;
        }
    heap->demands[heap->demand_count++ % DEMANDS_REMEMBERED] = (struct demand){hash, 1};
    return 0;
}

/* Other pools would count a spare in the statistics that the job can ask for. */
void spares_add(struct slot *made, struct batch *batch)
{
    struct heap *heap = made->device_heap->heap;
    const struct geometry *geometry = &made->geometry;
    if (geometry->pool->kind != POOL_TENSORS || !batch->work_follows || heap->saw_damage ||
        !(geometry->in_arena || (geometry_is_cell(geometry) && made->capacity <= LARGEST_SPARE_CELL)))
        return;
    struct slot *slot = made;
    for (unsigned left = spares_wanted(heap, geometry); left; left--) {
        slot =
            geometry->in_arena ? arena_slot_after(slot, batch->stream) : mappings_take_cell(heap, geometry);
        if (!slot)
            return;
        slot->geometry = *geometry;
        slot->freed = order_advance(batch->stream); /* another stream would overtake the paint */
        geometry_outline(geometry,
                         slot->start + geometry_offset(geometry, slot->capacity, heap->config.guard),
                         slot->start, slot->start + slot->capacity, &slot->paint);
        batch_add(batch, &slot->paint, REDZONE_PAINT);
        slot_move(slot, SLOT_CACHED);
    }
}

void spares_lose_paint(struct heap *heap)
{
    for (int index = 0; index < devices_count(); index++)
        for (struct slot *slot = heap->devices[index].cached; slot; slot = slot->next)
            slot->paint.present &= slot_had_buffer(slot);
}
