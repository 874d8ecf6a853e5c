/* The life of a slot. */
#pragma once

#include "interpose/heap/types.h"

/* The only way to change a slot's state. It moves the slot between the heap's lists and counters, and a move
 * that is not in its table is fatal. */
void slot_move(struct slot *slot, enum slot_state to) REQUIRES(main_lock);
const char *slot_state_name(enum slot_state state);

/* Whether no work of the job's or ours can touch it any more. */
bool slot_is_quiet(const struct slot *slot) REQUIRES(main_lock);
/* Whether work on `stream`, or with NULL anywhere, may from now on use a freed slot's memory. */
bool slot_is_usable(const struct slot *slot, const struct stream *stream, bool keeps_paint)
    REQUIRES(main_lock);

/* Whether a cached slot's geometry has not come round for so long that another had better have it. */
bool slot_is_stale(const struct slot *slot, const struct stream *stream) REQUIRES(main_lock);

/* A new slot has not, nor has a spare. */
static inline bool slot_had_buffer(const struct slot *slot) REQUIRES(main_lock)
{
    return slot->buffer.record.id != 0;
}

static inline bool slot_is_among(const struct slot *slot, struct capacities capacities)
{
    return slot->capacity >= capacities.least && slot->capacity <= capacities.most;
}
