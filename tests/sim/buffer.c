/* The driver's allocator. Small buffers lie side by side in blocks of one page, so an overrun is silent;
 * a larger one has a block to itself. An unmapped page follows every block. */
#include "tests/sim/memory.h"

#include <sys/param.h>
#include <unistd.h>
#include <utlist.h>

enum {
    ALIGNMENT = 512,
    PENDING_FREES_SEARCHED = 32
};

struct block {
    struct mapping mapping;
    struct arena *arena;
    uint64_t filled;
    int file;               /* what holds the bytes once another process may see them; else -1 */
    size_t occupants;       /* its buffers that are not holes */
    struct buffer *buffers; /* holes too */
    struct block *prev, *next;
};

struct arena {
    CUdevice device;
    struct context *context;
    struct pool *pool;
    struct block *blocks, *empty_blocks, *filling;
    struct buffer *holes[PAGE / ALIGNMENT]; /* by size */
};

static void *buffers;

/* Each statistic of a pool is followed by its high-water mark. */
static void count(struct pool *pool, CUmemPool_attribute statistic, uint64_t change)
{
    if (!pool)
        return;
    pool->attributes[statistic] += change;
    pool->attributes[statistic + 1] = MAX(pool->attributes[statistic + 1], pool->attributes[statistic]);
}

static struct block *map_block(struct arena *arena, uint64_t size)
{
    if (!device_take(arena->device, size))
        return NULL;
    uint8_t *bytes = range_back(size);
    uint64_t start = bytes ? range_reserve(size + PAGE, PAGE, 0) : 0;
    if (!start) {
        if (bytes)
            range_release((uint64_t)bytes, size);
        device_give_back(arena->device, size);
        return NULL;
    }
    struct block *block = entry_allocate(sizeof *block);
    block->arena = arena;
    block->file = -1;
    block->mapping = (struct mapping){{start, size},
                                      MAPPING_BLOCK,
                                      bytes,
                                      .device = arena->device,
                                      .context = arena->context,
                                      .access = arena->pool ? arena->pool->access : NULL};
    mmu_add(&block->mapping);
    count(arena->pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, size);
    return block;
}

static void unmap_block(struct block *block)
{
    struct range range = block->mapping.range;
    mmu_remove(&block->mapping);
    range_release(range.start, range.size + PAGE);
    range_release((uint64_t)block->mapping.bytes, range.size);
    device_give_back(block->arena->device, range.size);
    count(block->arena->pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, -range.size);
    if (block->file >= 0)
        close(block->file);
    free(block);
}

static struct block *take_block(struct arena *arena, uint64_t size)
{
    struct block *block;
    DL_SEARCH_SCALAR(arena->empty_blocks, block, mapping.range.size, size);
    if (block)
        DL_DELETE(arena->empty_blocks, block);
    else
        block = map_block(arena, size);
    if (!block && arena->empty_blocks) {
        buffer_trim_arena(arena, 0);
        block = map_block(arena, size);
    }
    if (block)
        DL_APPEND(arena->blocks, block);
    return block;
}

static void retire_block(struct block *block)
{
    struct arena *arena = block->arena;
    struct buffer *hole, *following;
    DL_FOREACH_SAFE2 (block->buffers, hole, following, block_next) {
        if (hole->range.size < PAGE)
            DL_DELETE(arena->holes[hole->range.size / ALIGNMENT], hole);
        free(hole);
    }
    block->buffers = NULL;
    block->filled = 0;
    if (arena->filling == block)
        arena->filling = NULL;
    DL_DELETE(arena->blocks, block);
    if (arena->pool)
        DL_PREPEND(arena->empty_blocks, block);
    else
        unmap_block(block);
}

static struct buffer *carve(struct arena *arena, uint64_t size)
{
    struct block *block = arena->filling;
    if (!block || block->filled + size > PAGE)
        block = take_block(arena, range_round_up(size, PAGE));
    if (!block)
        return NULL;
    if (size < PAGE)
        arena->filling = block;
    struct buffer *buffer = entry_allocate(sizeof *buffer);
    *buffer = (struct buffer){
        {block->mapping.range.start + block->filled, size}, .pool = arena->pool, .block = block};
    block->filled += size;
    DL_APPEND2(block->buffers, buffer, block_prev, block_next);
    return buffer;
}

static struct buffer *hand_out(struct buffer *buffer, uint64_t size)
{
    buffer->size = size;
    buffer->id = mmu_new_id();
    buffer->live = true;
    buffer->sync_memops = false;
    count(buffer->pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, size);
    return buffer;
}

struct buffer *buffer_allocate(struct arena *arena, uint64_t size)
{
    if (size > settings.memory)
        return NULL;
    uint64_t rounded = range_round_up(size, ALIGNMENT);
    struct buffer *buffer = rounded < PAGE ? arena->holes[rounded / ALIGNMENT] : NULL;
    if (buffer)
        DL_DELETE(arena->holes[rounded / ALIGNMENT], buffer);
    else
        buffer = carve(arena, rounded);
    if (!buffer)
        return NULL;
    buffer->block->occupants++;
    range_add(&buffers, &buffer->range);
    return hand_out(buffer, size);
}

static void end_pending_free(struct buffer *buffer)
{
    if (buffer->freed_on)
        DL_DELETE(buffer->pool->pending, buffer);
    buffer->freed_on = 0;
}

struct buffer *buffer_reuse(struct pool *pool, uint64_t stream, uint64_t size)
{
    struct buffer *buffer = pool->pending;
    for (int searched = 0; buffer && searched < PENDING_FREES_SEARCHED; searched++, buffer = buffer->next) {
        if (buffer->freed_on == stream && buffer->range.size == range_round_up(size, ALIGNMENT)) {
            end_pending_free(buffer);
            return hand_out(buffer, size);
        }
    }
    return NULL;
}

static void release_if_unused(struct buffer *buffer)
{
    if (buffer->live || buffer->holds)
        return;
    end_pending_free(buffer);
    range_remove(&buffers, &buffer->range);
    struct block *block = buffer->block;
    if (buffer->range.size < PAGE)
        DL_PREPEND(block->arena->holes[buffer->range.size / ALIGNMENT], buffer);
    if (!--block->occupants)
        retire_block(block);
}

void buffer_free(struct buffer *buffer, uint64_t stream)
{
    buffer->live = false;
    count(buffer->pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, -buffer->size);
    if (stream && buffer->pool) {
        buffer->freed_on = stream;
        DL_PREPEND(buffer->pool->pending, buffer);
    }
    release_if_unused(buffer);
}

void buffer_drop_hold(struct buffer *buffer)
{
    buffer->holds--;
    release_if_unused(buffer);
}

void buffer_narrow(struct buffer *buffer, uint64_t offset, uint64_t size)
{
    range_remove(&buffers, &buffer->range);
    buffer->range = (struct range){buffer->range.start + offset, range_round_up(size, ALIGNMENT)};
    buffer->size = size;
    range_add(&buffers, &buffer->range);
}

int buffer_share_block(const struct buffer *buffer)
{
    struct block *block = buffer->block;
    if (block->file < 0)
        block->file = range_share(block->mapping.bytes, block->mapping.range.size);
    return block->file;
}

struct buffer *buffer_find(uint64_t address)
{
    struct buffer *buffer = range_find(&buffers, address, 1);
    return buffer && address - buffer->range.start < buffer->size ? buffer : NULL;
}

/* A graph's buffer comes alive only when the graph runs, which may be after the call that frees it. */
struct buffer *buffer_find_freeable(uint64_t address)
{
    struct buffer *buffer = buffer_find(address);
    return buffer && buffer->range.start == address && (buffer->live || buffer->of_graph) && !buffer->imported
               ? buffer
               : NULL;
}

struct arena *buffer_create_arena(CUdevice device, struct context *context, struct pool *pool)
{
    struct arena *arena = entry_allocate(sizeof *arena);
    arena->device = device;
    arena->context = context;
    arena->pool = pool;
    return arena;
}

void buffer_trim_arena(struct arena *arena, uint64_t keep)
{
    struct block *block, *following;
    DL_FOREACH_SAFE (arena->empty_blocks, block, following) {
        if (arena->pool->attributes[CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT] < keep ||
            arena->pool->attributes[CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT] - keep < block->mapping.range.size)
            continue;
        DL_DELETE(arena->empty_blocks, block);
        unmap_block(block);
    }
}

/* Only for a context's arena, whose buffers nothing holds. */
void buffer_destroy_arena(struct arena *arena)
{
    struct block *block, *next_block;
    DL_FOREACH_SAFE (arena->blocks, block, next_block) {
        struct buffer *buffer, *next_buffer;
        DL_FOREACH_SAFE2 (block->buffers, buffer, next_buffer, block_next) {
            range_remove(&buffers, &buffer->range);
            free(buffer);
        }
        unmap_block(block);
    }
    free(arena);
}
