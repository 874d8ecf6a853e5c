#include "interpose/heap/space.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>
#include <utlist.h>

#include "interpose/base/lock.h"
#include "interpose/journal/journal.h"

#define GIB (UINT64_C(1) << 30)
#define LARGEST_RESERVATION (16384 * GIB)
#define ROOMY_RESERVATION (1024 * GIB)
#define SMALLEST_RESERVATION (16 * GIB)
#define LEAST_GAP (UINT64_C(128) << 20)

enum {
    PAGE_BITS = 21,
    LEAF_BITS = 13,
    ROOT_BITS = 14,
    LEAF_PAGES = 1 << LEAF_BITS,
    NEARBY_ENTRIES = 8192
};
_Static_assert(DEVICE_PAGE == 1 << PAGE_BITS, "the directory is by page");

static struct leaf {
    size_t used;
    struct mapping *pages[LEAF_PAGES];
} * directory[1 << ROOT_BITS];

/* A short cut past the directory, which is sparse, for mappings that are one slot. */
static struct slot *nearby[NEARBY_ENTRIES];

uint64_t space_low, space_size;

static uint64_t reserved, reserved_size;
static struct mapping *in_order; /* by address */
static struct mapping *ahead;    /* the first one past the cursor */
static uint64_t cursor;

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

static void reserve(void)
{
    CUdeviceptr base = 0;
    uint64_t size = LARGEST_RESERVATION, share = our_share();
    while (size >= SMALLEST_RESERVATION &&
           (size > share || driver.cuMemAddressReserve(&base, size, DEVICE_PAGE, 0, 0) != CUDA_SUCCESS))
        size /= 2;
    lock_take();
    if (share < ROOMY_RESERVATION)
        journal_note("The limit on address space (ulimit -v) leaves little room for guards, so far overruns "
                     "may go unseen.");
    cursor = reserved = base;
    reserved_size = size >= SMALLEST_RESERVATION ? size : 0;
    lock_drop();
}

bool space_reserve(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, reserve);
    return reserved_size != 0;
}

uint64_t space_allowance(void)
{
    return reserved_size / 4;
}

/* A 32-bit index that wraps lands up to 2^31 elements of 16 bytes away; only a buffer near 2 GiB can make one
 * wrap. */
static uint64_t gap_for(uint64_t length)
{
    uint64_t gap = length >= 2 * GIB - DEVICE_PAGE ? 32 * GIB + length
                   : length > LEAST_GAP            ? length
                                                   : LEAST_GAP;
    uint64_t most =
        reserved_size / (reserved_size >= ROOMY_RESERVATION ? 16 : SMALLEST_RESERVATION / DEVICE_PAGE);
    return gap < most ? gap : most;
}

bool space_place(struct mapping *mapping)
{
    uint64_t gap = gap_for(mapping->length), span = mapping->length + 2 * gap;
    for (int laps = 0; (ahead ? ahead->span_start : reserved + reserved_size) - cursor < span;) {
        if (!ahead && ++laps == 2) {
            journal_note("cufence ran out of addresses, so some buffers were left to the driver, unchecked.");
            return false;
        }
        cursor = ahead ? ahead->span_end : reserved;
        ahead = ahead ? ahead->next_in_space : in_order;
    }
    mapping->span_start = cursor;
    mapping->base = cursor + gap;
    mapping->span_end = cursor += span;
    DL_PREPEND_ELEM2(in_order, ahead, mapping, prev_in_space, next_in_space);
    return true;
}

static void pages_of(const struct mapping *mapping, uint64_t *first, uint64_t *end)
{
    uint64_t beside = mapping->owner ? 0 : 1;
    *first = (mapping->base >> PAGE_BITS) - beside;
    *end = ((mapping->base + mapping->length) >> PAGE_BITS) + beside;
}

bool space_enter(struct mapping *mapping)
{
    uint64_t first, end;
    pages_of(mapping, &first, &end);
    if (end >> (LEAF_BITS + ROOT_BITS))
        return false;
    for (uint64_t page = first; page < end; page++) {
        struct leaf **leaf = &directory[page >> LEAF_BITS];
        if (!*leaf && !(*leaf = calloc(1, sizeof **leaf)))
            return false;
        (*leaf)->pages[page % LEAF_PAGES] = mapping;
        (*leaf)->used++;
    }
    uint64_t high = space_low + space_size > end << PAGE_BITS ? space_low + space_size : end << PAGE_BITS;
    if (!space_size || first << PAGE_BITS < space_low)
        space_low = first << PAGE_BITS;
    space_size = high - space_low;
    return true;
}

void space_leave(struct mapping *mapping)
{
    uint64_t first, end;
    pages_of(mapping, &first, &end);
    for (uint64_t page = first; page < end && !(page >> (LEAF_BITS + ROOT_BITS)); page++) {
        struct leaf **leaf = &directory[page >> LEAF_BITS];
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
    if (ahead == mapping)
        ahead = mapping->next_in_space;
    DL_DELETE2(in_order, mapping, prev_in_space, next_in_space);
}

static struct slot **nearby_entry(uint64_t address)
{
    return &nearby[address / LEAST_GAP % NEARBY_ENTRIES];
}

void space_forget(const struct slot *slot)
{
    for (uint64_t at = slot->start; at < slot->start + slot->room + LEAST_GAP; at += LEAST_GAP)
        if (*nearby_entry(at) == slot)
            *nearby_entry(at) = NULL;
}

static struct slot *look_up(uint64_t address)
{
    const struct leaf *leaf = directory[address >> (PAGE_BITS + LEAF_BITS)];
    const struct mapping *mapping = leaf ? leaf->pages[(address >> PAGE_BITS) % LEAF_PAGES] : NULL;
    if (!mapping)
        return NULL;
    uint64_t cell = mapping->cell_count == 1 || address < mapping->base
                        ? 0
                        : (address - mapping->base) / mapping->cell_size;
    struct slot *slot = mapping->cells[cell < mapping->cell_count ? cell : mapping->cell_count - 1];
    return slot && slot->buffer.record.id ? slot : NULL;
}

static bool holds(const struct slot *slot, uint64_t address)
{
    return slot && address - slot->start < slot->room;
}

struct slot *space_slot_at(uint64_t address)
{
    if (address - space_low >= space_size)
        return NULL;
    struct slot **entry = nearby_entry(address);
    if (holds(*entry, address))
        return *entry;
    struct slot *slot = look_up(address);
    if (holds(slot, address) && slot->mapping->cell_count == 1)
        *entry = slot;
    return slot;
}
