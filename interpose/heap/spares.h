/* A model's layers ask for the same new size one after another, and a launch to paint each of their slots
 * would slow the job. So one launch paints several, and the spares wait in the cache. */
#pragma once

#include "interpose/heap/types.h"

/* `made` is a new slot that has just got its buffer, and whose paint is in the batch. Spares take only memory
 * that is mapped already. */
void spares_add(struct slot *made, struct batch *batch) REQUIRES(main_lock);
/* After an overrun, which may have reached their redzones. */
void spares_lose_paint(struct heap *heap) REQUIRES(main_lock);
