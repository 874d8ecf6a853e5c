#include <utlist.h>

#include "interpose/base/lock.h"
#include "interpose/heap/cache.h"
#include "interpose/heap/dirty.h"
#include "interpose/heap/heap.h"
#include "interpose/heap/quarantine.h"
#include "interpose/heap/space.h"
#include "interpose/timeline/marks.h"
#include "interpose/timeline/order.h"

/* PyTorch passes up to four pointers as one small array; larger structs carry stale words from the stack. */
enum {
    LARGEST_CERTAIN_PARAMETER = 32,
    MOST_WATCHED_TOUCHED = 1024
};

static bool can_trap(const struct slot *slot, uint64_t address)
{
    return (slot->state == SLOT_DIRTY || slot->state == SLOT_CACHED) && !slot->site->never_quarantined &&
           address - slot->buffer.record.address < slot->buffer.record.size;
}

void heap_names_read(struct pointer_arguments *names, const void *bytes, size_t size,
                     const struct journal_parameter *layout, size_t count)
{
    const struct journal_parameter *parameter = layout, *end = layout ? layout + count : NULL;
    names->count = 0;
    names->stale = names->armed = false;
    for (size_t offset = 0; offset + sizeof(uint64_t) <= size && names->count < HEAP_MOST_NAMES;
         offset += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const char *)bytes + offset, sizeof word);
        const struct slot *slot = word - space_low < space_size ? space_slot_at(word) : NULL;
        if (!slot)
            continue;
        while (parameter != end && parameter->offset + parameter->size <= offset)
            parameter++;
        bool certain = parameter != end && parameter->size <= LARGEST_CERTAIN_PARAMETER &&
                       parameter->size >= sizeof word;
        names->stale |= certain && can_trap(slot, word);
        names->armed |= certain && slot->state == SLOT_ARMED;
        names->certain[names->count] = certain;
        names->addresses[names->count++] = word;
    }
}

static void move_to_front(struct slot *slot)
{
    struct arena *arena = slot->home;
    slot->touched = true;
    if (slot->brought_forward)
        return;
    slot->brought_forward = true;
    DL_DELETE(arena->scanned, slot);
    DL_PREPEND(arena->scanned, slot);
}

/* One entry for each stream. With more streams than entries the last is lost, which can only hide a bug. */
static void add_use(struct slot *slot, struct use use)
{
    struct use *entry = slot->uses;
    while (entry < slot->uses + SLOT_USES && entry->fence.stream != use.fence.stream)
        entry++;
    if (entry < slot->uses + SLOT_USES)
        use.certain |= entry->certain && entry->fence.tick > entry->fence.stream->done;
    else
        for (entry = slot->uses; entry < slot->uses + SLOT_USES - 1 && !order_passed(entry->fence);)
            entry++;
    *entry = use;
}

void heap_names_used(const struct pointer_arguments *names, struct fence fence)
{
    /* Taken here, a probe for all free memory that no kernel ever uses does not count as a need. */
    struct arena *arena = slot_arena(fence.stream->context->device);
    if (arena->live > arena->most_live)
        arena->most_live = arena->live;
    for (size_t i = 0; i < names->count; i++) {
        struct slot *slot = space_slot_at(names->addresses[i]);
        if (!slot || (slot->state != SLOT_LIVE && slot->state != SLOT_WATCHED))
            continue;
        add_use(slot, (struct use){fence, names->certain[i]});
        move_to_front(slot);
    }
}

void heap_names_trap(const struct pointer_arguments *names, struct stream *stream)
{
    lock_take();
    for (size_t i = 0; i < names->count; i++) {
        struct slot *slot = space_slot_at(names->addresses[i]);
        if (!slot || !names->certain[i] || !can_trap(slot, names->addresses[i]))
            continue;
        if (slot->state == SLOT_DIRTY) {
            dirty_remove(slot);
        } else {
            cache_remove(slot);
            slot->painted = false; /* it has had its scan, and another would only delay the trap */
        }
        records_quarantine(&slot->buffer, QUARANTINE_STALE);
        traps_set(slot, stream);
    }
    struct fence now = stream ? order_advance(stream) : (struct fence){0};
    lock_drop();
    if (stream)
        marks_place(now);
    traps_spring(TRAPS_PATIENCE);
}

uint64_t heap_graph_holds(uint64_t address)
{
    struct slot *slot = space_slot_at(address);
    if (!slot || slot->state != SLOT_LIVE)
        return 0;
    slot->graphs++;
    return slot->buffer.record.id;
}

void heap_graph_drops(uint64_t address, uint64_t id)
{
    struct slot *slot = space_slot_at(address);
    if (slot && slot->buffer.record.id == id && slot->graphs)
        slot->graphs--;
}

void heap_graph_launches(const struct device *device)
{
    traps_spring(TRAPS_PATIENCE);
    lock_take();
    struct slot *slot = slot_arena(device)->watched;
    for (int i = 0; slot && i < MOST_WATCHED_TOUCHED; i++, slot = slot->next_equal)
        if (slot->graphs)
            move_to_front(slot);
    lock_drop();
}
