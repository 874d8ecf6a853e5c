/* Our stand-ins for those of the allocator's methods that free memory, or that take the address of a tensor.
 */
#pragma once

#include "interpose/frontends/pytorch/native.h"
#include "shim/hooks.h"

/* Gives a cached block's pointer our deleter. Every one needs it, because graph trees compare deleters. */
struct data_ptr *methods_adopt(struct data_ptr *pointer);
void *methods_raw_deleter(void *self);
void methods_raw_delete(void *self, uint64_t address);
void methods_record_stream(void *self, const struct data_ptr *pointer, struct torch_stream stream);
void methods_empty_cache(void *self, struct mempool_id id);

uint64_t methods_get_base_allocation(void *self, uint64_t address, size_t *size);
struct shareable_handle *methods_share_ipc_handle(struct shareable_handle *result, void *self,
                                                  uint64_t address);
void *methods_get_context_for_pointer(void *result, void *self, uint64_t address);
void *methods_allocation_stream_info(void *result, void *self, uint64_t address);
void methods_annotate_memory(void *self, uint64_t address, const void *text);

/* For the library's calls of cudaFree. */
int methods_free_segment(uint64_t address);
/* The allocator gives back some of the unbacked segment that holds the address. */
void methods_shrink_segment(uint64_t address);

/* For the Python adapter: replaces each live block by its tensor's address. */
SHIM_EXPORT void cufence_pytorch_addresses(uint64_t *blocks, size_t count) EXCLUDES(main_lock);
