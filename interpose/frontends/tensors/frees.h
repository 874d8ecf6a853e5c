/* Giving a freed tensor's memory back to the heap. As natively, that is put off until the streams named by
 * record_stream have finished with it; it is also put off while its own stream is capturing. */
#pragma once

#include "interpose/frontends/tensors/tensors.h"

/* Frees the tensor that starts at the address, if any. With no site, when we are no longer at work, its
 * memory is left as it is. */
void frees_at(uint64_t address, const struct site *site) EXCLUDES(main_lock);
/* The part of that which needs no driver. It gives the tensor's block, or else the address itself, and
 * returns the tensor if frees_add must do the rest. */
struct tensor *frees_begin(uint64_t address, const struct site *site, uint64_t *block) REQUIRES(main_lock);
/* This takes over the tensor, which is not in the table. */
void frees_add(struct tensor *tensor, uint32_t site) EXCLUDES(main_lock);
/* Carries out those pending frees that have become possible: a few of them, or all. */
void frees_poll(void) EXCLUDES(main_lock);
void frees_finish(void) EXCLUDES(main_lock);
/* The same, after waiting for the device if any is pending. Returns whether any was. */
bool frees_wait(const struct device *device) EXCLUDES(main_lock);
/* tensors_make, after a poll; and if the heap has no room, again after that wait. */
struct tensor *frees_then_make(const struct tensor_request *request) EXCLUDES(main_lock);
/* The framework's allocator gives a private pool's memory back, for which natively it waits for the device.
 * Returns whether that could be done. */
bool frees_release_pool(struct private_key pool) EXCLUDES(main_lock);
/* Carries out those of a private pool, whatever their streams are doing. */
void frees_force(const struct device *device, struct mempool_id id) EXCLUDES(main_lock);
