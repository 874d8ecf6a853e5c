/* Finding a cached slot for a new buffer. */
#pragma once

#include "interpose/heap/types.h"

/* For slot_move: these add a slot to its bins, and take it out. */
void cache_link(struct slot *slot) REQUIRES(main_lock);
void cache_unlink(struct slot *slot) REQUIRES(main_lock);
/* For a slot that is not cached: before it takes another geometry of its class, and before it is destroyed.
 */
void cache_forget_geometry(struct slot *slot) REQUIRES(main_lock);
void cache_forget(struct slot *slot) REQUIRES(main_lock);

/* These find a slot that work on `stream` may use from now on; with no stream, work anywhere. It stays
 * cached. */
struct slot *cache_find_equal(struct heap *heap, const struct geometry *geometry, const struct stream *stream,
                              bool flipped) REQUIRES(main_lock);
struct slot *cache_find_alike(struct heap *heap, const struct geometry *geometry,
                              struct capacities capacities, const struct stream *stream) REQUIRES(main_lock);

/* The cached slot gets no new buffer, and is the next to be trimmed. */
void cache_give_up(struct slot *slot) REQUIRES(main_lock);
