/* Device addresses: where a mapping goes, and which slot an address belongs to. */
#pragma once

#include "interpose/heap/types.h"

/* Makes the one large reservation, if that has not been tried, and returns whether there is one. */
bool space_reserve(struct space *space) EXCLUDES(main_lock);
/* The part of the reservation that unmapped slots may keep. */
uint64_t space_for_unmapped(const struct space *space);

/* Sets the mapping's base and span, far from any other. Addresses are used again as late as can be. */
bool space_place(struct space *space, struct mapping *mapping) REQUIRES(main_lock);
/* Enters it in the directory. One that we have mapped also answers for the guard page on either side. */
bool space_enter(struct space *space, struct mapping *mapping) REQUIRES(main_lock);
/* Undoes both. */
void space_leave(struct space *space, struct mapping *mapping) REQUIRES(main_lock);

/* For an address that has been a mapping's. */
const struct mapping *space_mapping_at(const struct space *space, uint64_t address) REQUIRES(main_lock);
/* The first cell of the mapping that ends after the address; `cell_count` if none does. */
uint32_t space_cell_from(const struct mapping *mapping, uint64_t address) REQUIRES(main_lock);

struct slot *space_look_up(struct space *space, uint64_t address) REQUIRES(main_lock);
/* A buffer is used after a long rest, as a model's weights are in each step. Their slots have left the caches
 * by then, but they come in the same order each time. So this prefetches the one that came a little later. */
void space_note_rested(struct space *space, uint64_t address, const struct slot *slot) REQUIRES(main_lock);

/* NULL unless a slot there has had a buffer. */
static inline struct slot *space_slot_at(struct space *space, uint64_t address) REQUIRES(main_lock)
{
    return address - space->low < space->size ? space_look_up(space, address) : NULL;
}
