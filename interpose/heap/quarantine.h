/* Freed buffers that something may still touch. Suspicion only arms the trap; the hardware, or damaged paint,
 * decides. */
#pragma once

#include "interpose/base/time.h"
#include "interpose/heap/slot.h"

/* How long work that names an armed slot may be held back, so that it meets the trap. */
#define TRAPS_PATIENCE (20 * MILLISECOND)

/* Locked; drops the lock for a while. Takes a freed slot that is in no list, with its record's `trap` set.
 * Its last scan, and the mark that `freed` needs, go on `stream` where that is possible. */
void traps_set(struct slot *slot, struct stream *stream);
/* Unmaps every armed slot whose free has completed. Each is waited for once, up to `patience` nanoseconds.
 * Returns whether any is still armed. */
bool traps_spring(uint64_t deadline);
/* Caches the trapped slots that could not be unmapped, for when memory is short. */
void traps_stop_watching(const struct device *device);
/* Needs no lock. */
bool traps_armed(void);
/* Locked. Takes the slot off the lists here, and leaves it in state SLOT_TAKEN. */
void traps_remove(struct slot *slot);
/* Called whenever a trap is armed, without the lock. */
extern void (*traps_on_armed)(void);
