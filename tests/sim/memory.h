/* A device address is reserved in the host's address space but never readable there, as on a GPU. Its bytes
 * lie elsewhere, and the MMU translates. Pinned and managed memory lie at their own address. */
#pragma once

#include "tests/sim/fault.h"
#include "tests/sim/range.h"

enum mapping_kind {
    MAPPING_BLOCK, /* holds buffers */
    MAPPING_VMM,
    MAPPING_MANAGED,
    MAPPING_PINNED,
    MAPPING_REGISTERED,
};

struct mapping {
    struct range range;
    enum mapping_kind kind;
    uint8_t *bytes;
    uint64_t id;
    CUdevice device;
    struct context *context; /* NULL for pools and VMM */
    const uint8_t *access;   /* CUmemAccess_flags by device; NULL where contexts decide */
    bool sync_memops, rdma;
    CUmemAllocationHandleType handle_types;
};

struct buffer {
    struct range range; /* rounded up */
    uint64_t size, id;
    bool live;
    int holds; /* queued work and graph nodes that keep a freed buffer in place */
    bool of_graph, imported, sync_memops;
    uint64_t freed_on; /* the stream's id while a stream-ordered free is pending */
    struct pool *pool;
    struct block *block;
    struct buffer *prev, *next;             /* among holes, or pending frees */
    struct buffer *block_prev, *block_next; /* in its block */
};

struct pool {
    struct handle handle;
    CUdevice device;
    struct arena *arena;
    uint8_t access[DEVICE_LIMIT];
    uint64_t attributes[CU_MEMPOOL_ATTR_USED_MEM_HIGH + 1];
    struct buffer *pending; /* freed in stream order, newest first */
    struct pool *next;
};

bool mmu_add(struct mapping *mapping);
void mmu_remove(struct mapping *mapping);
struct mapping *mmu_find(uint64_t address, uint64_t size);
bool mmu_is_on_device(const struct mapping *mapping);
bool mmu_allows(const struct mapping *mapping, const struct context *context, enum access access);
/* Where CU_POINTER_ATTRIBUTE_SYNC_MEMOPS is kept for the address, or NULL; and whether it is set. */
bool *mmu_sync_memops(uint64_t address);
bool mmu_syncs(uint64_t address);
/* Whether a copy or memset may name these bytes: all in one buffer, or in mappings that some device has. */
bool mmu_holds(uint64_t address, uint64_t size);
/* Where the bytes at `address` lie; `size` is cut to how many follow there. After a stray access this raises
 * the fault and gives NULL. Copy engines need no peer access. */
uint8_t *mmu_translate(const struct context *context, uint64_t address, uint64_t *size, enum access access);
uint8_t *mmu_translate_copy(const struct context *context, uint64_t address, uint64_t *size,
                            enum access access);
/* Applies descriptors to a table of flags by device, for memory on `owner`. */
CUresult mmu_set_access(uint8_t *table, CUdevice owner, const CUmemAccessDesc *access, size_t count);
/* No two allocations get the same one. */
uint64_t mmu_new_id(void);

/* An arena belongs to a context or to a pool. */
struct arena *buffer_create_arena(CUdevice device, struct context *context, struct pool *pool);
void buffer_destroy_arena(struct arena *arena);
/* Releases a pool's empty blocks while it has more than `keep` bytes. */
void buffer_trim_arena(struct arena *arena, uint64_t keep);
/* NULL when the device is full. */
struct buffer *buffer_allocate(struct arena *arena, uint64_t size);
/* Hands out a pool's buffer of this size whose free is still pending on this stream, or gives NULL. */
struct buffer *buffer_reuse(struct pool *pool, uint64_t stream, uint64_t size);
struct buffer *buffer_find(uint64_t address);
/* The buffer that a free of this address would free, or NULL. */
struct buffer *buffer_find_freeable(uint64_t address);
/* `stream` is 0 unless the free is stream-ordered. The memory goes once nothing holds it. */
void buffer_free(struct buffer *buffer, uint64_t stream);
void buffer_drop_hold(struct buffer *buffer);
/* Makes a buffer that has a whole block cover just this part of it. */
void buffer_narrow(struct buffer *buffer, uint64_t offset, uint64_t size);
/* The descriptor of a file that holds the buffer's whole block, or -1. The block owns it. */
int buffer_share_block(const struct buffer *buffer);

/* Pools give back their spare memory at each synchronisation. */
void pool_trim_to_thresholds(void);
/* The reservation that holds this address, or NULL. */
const struct range *vmm_find_reservation(uint64_t address);
void host_release_context(const struct context *context);
/* Frees the memory of this kind that starts at `address`, once its device is idle. */
CUresult host_free(uint64_t address, enum mapping_kind kind);
