/* Freed slots that something may still touch, and that are therefore kept from reuse. Suspicion only puts a
 * slot here. It takes a fault, or damaged paint, to make a finding. */
#pragma once

#include "interpose/heap/types.h"

/* For a slot whose record is closed and gives the reason. Its last scan goes on `stream` where that is
 * possible, and the caller sees to it that a progress mark follows `freed`. */
void quarantine_add(struct slot *slot, struct stream *stream) MAY_DROP(main_lock);
/* The job wants the buffer at this address back: caches its slot, if that is quarantined. */
void quarantine_lift(struct heap *heap, uint64_t address, struct context *context) EXCLUDES(main_lock);
/* Caches the device's poisoned slots, for when memory is short. */
void quarantine_release_poisoned(struct device_heap *device_heap) EXCLUDES(main_lock);
