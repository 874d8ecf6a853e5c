/* Checkpoints of a private pool, with which torch.compile's graph trees take the pool back to how it stood
 * after an earlier capture. Each tensor that was live then must come back at the address that it had. */
#pragma once

#include "interpose/frontends/pytorch/native.h"
#include "interpose/heap/heap.h"

/* These stand in for the allocator's methods. */
bool states_check_pool(void *self, int8_t device, struct mempool_id id, const struct std_set *expected);
struct std_shared_ptr *states_get(struct std_shared_ptr *result, void *self, int8_t device,
                                  struct mempool_id id);
struct checkpoint_delta *states_set(struct checkpoint_delta *result, void *self, int8_t device,
                                    struct std_shared_ptr *state);

/* The pool has been released. */
void states_forget(struct private_key pool) EXCLUDES(main_lock);
