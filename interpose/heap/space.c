#include "interpose/heap/space.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>
#include <utlist.h>

#include "interpose/base/metadata.h"
#include "interpose/base/numbers.h"
#include "interpose/heap/slot.h"
#include "interpose/journal/journal.h"
#include "kernels/redzones.h"

#define GIB (UINT64_C(1) << 30)
#define LARGEST_RESERVATION (16384 * GIB)
#define AMPLE_RESERVATION (1024 * GIB)
#define SMALLEST_RESERVATION (16 * GIB)
#define LEAST_GAP (UINT64_C(128) << 20)

enum {
    PAGE_BITS = 21,
    SHORTCUT_BITS = 11,
    LEAF_BITS = 13,
    LEAF_PAGES = 1 << LEAF_BITS
};
_Static_assert(DEVICE_PAGE == 1 << PAGE_BITS, "the directory is by page");

struct space_leaf {
    size_t used;
    struct mapping *pages[LEAF_PAGES];
};

/* Device addresses count against the process's limit, and the job needs most of what is left. */
static uint64_t our_share(void)
{
    struct rlimit limit;
    char text[32] = "";
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return UINT64_MAX;
    FILE *sizes = fopen("/proc/self/statm", "re");
    uint64_t pages = sizes && fgets(text, sizeof text, sizes) ? strtoull(text, NULL, 10) : 0,
             used = pages * (uint64_t)sysconf(_SC_PAGESIZE);
    if (sizes)
        fclose(sizes);
    return limit.rlim_cur > used ? (limit.rlim_cur - used) / 4 : 0;
}

static void reserve(struct space *space) REQUIRES(access_lock) EXCLUDES(main_lock)
{
    CUdeviceptr base = 0;
    uint64_t size = LARGEST_RESERVATION, share = our_share();
    while (size >= SMALLEST_RESERVATION &&
           (size > share || driver.cuMemAddressReserve(&base, size, DEVICE_PAGE, 0, 0) != CUDA_SUCCESS))
        size /= 2;
    lock_take(&main_lock);
    if (share < AMPLE_RESERVATION)
        journal_note("The limit on address space (ulimit -v) leaves little room for guards, so far overruns "
                     "may go unseen.");
    space->reserved = base;
    space->cursor = round_up(base, REDZONE_CYCLE); /* so that a job's paint is the same in every run */
    space->reserved_size = size >= SMALLEST_RESERVATION ? size : 0;
    lock_drop(&main_lock);
}

bool space_reserve(struct space *space)
{
    if (!space->tried) {
        lock_take_alone(&access_lock);
        if (!space->tried)
            reserve(space);
        space->tried = true;
        lock_drop_alone(&access_lock);
    }
    return space->reserved_size != 0;
}

uint64_t space_for_unmapped(const struct space *space)
{
    return space->reserved_size / 4;
}

/* A 32-bit index that wraps lands up to 2^31 elements of 16 bytes away; only a buffer near 2 GiB can make one
 * wrap. */
static uint64_t gap_for(const struct space *space, uint64_t length)
{
    uint64_t gap = length >= 2 * GIB - DEVICE_PAGE ? 32 * GIB + length
                   : length > LEAST_GAP            ? length
                                                   : LEAST_GAP;
    uint64_t most = space->reserved_size /
                    (space->reserved_size >= AMPLE_RESERVATION ? 16 : SMALLEST_RESERVATION / DEVICE_PAGE);
    return gap < most ? gap : most;
}

bool space_place(struct space *space, struct mapping *mapping)
{
    uint64_t gap = gap_for(space, mapping->length), span = mapping->length + 2 * gap;
    for (int laps = 0;
         (space->past_cursor ? space->past_cursor->span_start : space->reserved + space->reserved_size) -
             space->cursor <
         span;) {
        if (!space->past_cursor && ++laps == 2) {
            journal_note("cufence ran out of addresses, so some buffers were left to the driver, unchecked.");
            return false;
        }
        space->cursor = space->past_cursor ? space->past_cursor->span_end : space->reserved;
        space->past_cursor = space->past_cursor ? space->past_cursor->next_in_space : space->by_address;
    }
    mapping->span_start = space->cursor;
    mapping->base = space->cursor + gap;
    mapping->span_end = space->cursor += span;
    DL_PREPEND_ELEM2(space->by_address, space->past_cursor, mapping, prev_in_space, next_in_space);
    return true;
}

static void pages_of(const struct mapping *mapping, uint64_t *first, uint64_t *end)
{
    uint64_t beside = mapping->owner ? 0 : 1;
    *first = (mapping->base >> PAGE_BITS) - beside;
    *end = ((mapping->base + mapping->length) >> PAGE_BITS) + beside;
}

bool space_enter(struct space *space, struct mapping *mapping)
{
    uint64_t first, end;
    pages_of(mapping, &first, &end);
    if (!space->shortcuts)
        space->shortcuts = metadata_alloc_lasting(sizeof *space->shortcuts << SHORTCUT_BITS);
    if (!space->shortcuts || end >> (LEAF_BITS + SPACE_ROOT_BITS))
        return false;
    for (uint64_t page = first; page < end; page++) {
        struct space_leaf **leaf = &space->directory[page >> LEAF_BITS];
        if (!*leaf && !(*leaf = calloc(1, sizeof **leaf)))
            return false;
        (*leaf)->pages[page % LEAF_PAGES] = mapping;
        (*leaf)->used++;
    }
    uint64_t high = space->low + space->size > end << PAGE_BITS ? space->low + space->size : end << PAGE_BITS;
    if (!space->size || first << PAGE_BITS < space->low)
        space->low = first << PAGE_BITS;
    space->size = high - space->low;
    return true;
}

void space_leave(struct space *space, struct mapping *mapping)
{
    uint64_t first, end;
    pages_of(mapping, &first, &end);
    for (uint64_t page = first; page < end && !(page >> (LEAF_BITS + SPACE_ROOT_BITS)); page++) {
        struct space_leaf **leaf = &space->directory[page >> LEAF_BITS];
        if (!*leaf || (*leaf)->pages[page % LEAF_PAGES] != mapping)
            continue;
        (*leaf)->pages[page % LEAF_PAGES] = NULL;
        if (--(*leaf)->used == 0) {
            free(*leaf);
            *leaf = NULL;
        }
    }
    if (!mapping->span_end)
        return;
    if (space->past_cursor == mapping)
        space->past_cursor = mapping->next_in_space;
    DL_DELETE2(space->by_address, mapping, prev_in_space, next_in_space);
}

uint32_t space_cell_from(const struct mapping *mapping, uint64_t address)
{
    if (!mapping->arena)
        return (uint32_t)at_most(less(address, mapping->base) / mapping->cell_size, mapping->cell_count);
    uint32_t low = 0;
    for (uint32_t high = mapping->cell_count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (mapping->cells[middle]->start + mapping->cells[middle]->capacity <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool holds(const struct slot *slot, uint64_t address)
{
    return slot && address - slot->start < slot->capacity;
}

const struct mapping *space_mapping_at(const struct space *space, uint64_t address)
{
    const struct space_leaf *leaf = space->directory[address >> (PAGE_BITS + LEAF_BITS)];
    return leaf ? leaf->pages[(address >> PAGE_BITS) % LEAF_PAGES] : NULL;
}

static struct slot *walk_directory(struct space *space, uint64_t address) REQUIRES(main_lock)
{
    const struct mapping *mapping = space_mapping_at(space, address);
    if (!mapping || !mapping->cell_count)
        return NULL;
    uint32_t cell = mapping->cell_count == 1 ? 0 : space_cell_from(mapping, address);
    struct slot *slot = mapping->cells[at_most(cell, mapping->cell_count - 1)];
    return slot && slot_had_buffer(slot) && (!mapping->arena || holds(slot, address)) ? slot : NULL;
}

OFF_PATH static struct slot *make_shortcut(struct space *space, uint64_t address, struct shortcut *shortcut)
    REQUIRES(main_lock)
{
    struct slot *slot = walk_directory(space, address);
    if (holds(slot, address)) {
        shortcut->slot = slot;
        shortcut->slots_ended = space->slots_ended;
    }
    return slot;
}

static struct shortcut *shortcut_for(struct space *space, uint64_t address) REQUIRES(main_lock)
{
    return &space->shortcuts[hash_index(address, SHORTCUT_BITS)];
}

struct slot *space_look_up(struct space *space, uint64_t address)
{
    struct shortcut *shortcut = shortcut_for(space, address);
    return LIKELY(shortcut->slots_ended == space->slots_ended && holds(shortcut->slot, address))
               ? shortcut->slot
               : make_shortcut(space, address, shortcut);
}

void space_note_rested(struct space *space, uint64_t address, const struct slot *slot)
{
    struct shortcut *shortcut = shortcut_for(space, address),
                    **earlier = &space->last_rested[space->rested++ % SPACE_LEAD];
    if (LIKELY(*earlier)) {
        (*earlier)->follower = shortcut;
        (*earlier)->followers_slot = slot;
    }
    *earlier = shortcut;
    hot_prefetch(shortcut->follower, 1);
    hot_prefetch(shortcut->followers_slot, 1);
}
