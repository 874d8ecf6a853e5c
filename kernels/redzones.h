/* What the host and the redzone kernel agree on. The kernel takes one `struct redzone_batch` by value and
 * runs one block for each zone. */
#pragma once

#include <stdint.h>

#ifdef __CUDACC__
#define REDZONE_INLINE static inline __host__ __device__
#else
#define REDZONE_INLINE static inline
#endif

#define REDZONE_KERNEL "cufence_redzones"

enum {
    REDZONE_THREADS = 256,
    REDZONE_BATCH_ZONES = 120, /* keeps the parameters under 4 KiB */
    REDZONE_SAMPLE_BYTES = 32,
    REDZONE_RING_ENTRIES = 16384,
    REDZONE_LONGEST = 65536,
    REDZONE_PERIOD = 131072,           /* of the pattern */
    REDZONE_RUN = 2 << 20,             /* at each multiple of this, the pattern starts at another phase */
    REDZONE_CYCLE = 256 * REDZONE_RUN, /* of those phases */
};

enum redzone_action {
    REDZONE_PAINT = 1,
    REDZONE_SCAN = 2
};

/* A scan reports what differs from the pattern and paints it again. */
struct redzone {
    uint64_t address;
    uint32_t length;
    uint32_t action;
    uint64_t buffer, since; /* opaque here; handed back with any damage */
};

struct redzone_damage {
    struct redzone zone;
    uint64_t tag;
    uint32_t first, last, count; /* offsets in the zone of the outermost bad bytes, and how many are bad */
    uint32_t ticket;             /* written last: 1 for the first damage ever, then 2, ... */
    uint8_t sample[REDZONE_SAMPLE_BYTES]; /* the zone from redzone_sample_start() on; 0 past its end */
};

/* In pinned memory. Damage with ticket t is in entries[(t - 1) % REDZONE_RING_ENTRIES]. */
struct redzone_ring {
    uint32_t tickets; /* the last one given out */
    uint32_t unused;
    struct redzone_damage entries[REDZONE_RING_ENTRIES];
};

struct redzone_batch {
    uint64_t ring; /* device address of a struct redzone_ring */
    uint64_t tag;
    struct redzone zones[REDZONE_BATCH_ZONES];
};

/* Where in the pattern an address is. Guarded buffers all end on a page's edge, and must not have the same
 * paint: a kernel that overruns two of them would copy one's onto the other's unseen. With 71 steps from
 * page to page, the paint of small neighbours does not lead to one address from two pointers. */
REDZONE_INLINE uint64_t redzone_phase(uint64_t address)
{
    return (address + address / REDZONE_RUN * 71 * 512) % REDZONE_PERIOD;
}

/* The eight pattern bytes at an address that is a multiple of 8. Every byte is 0x90 to 0x9f: rare in real
 * data, and small and finite in every float format, so a kernel that reads its slack and multiplies by zero
 * keeps its result. The upper half of a 32-bit word changes only each 512 bytes. If the word is used as an
 * index, that half survives in the faulting page, and tells whose paint it was. */
REDZONE_INLINE uint64_t redzone_word(uint64_t address)
{
    uint64_t phase = redzone_phase(address), mixed = (phase / 8 + 1) * 0x9e3779b97f4a7c15ULL;
    uint64_t upper = (phase >> 9 & 0xf) << 16 | (phase >> 13) << 24;
    return ((mixed ^ mixed >> 29) & 0x00000f0f00000f0fULL) | upper << 32 | upper | 0x9090909090909090ULL;
}

REDZONE_INLINE uint8_t redzone_byte(uint64_t address)
{
    return (uint8_t)(redzone_word(address & ~7ULL) >> address % 8 * 8);
}

/* The offset at which a sample starts: the first bad byte, rounded down to a whole float inside the zone. */
REDZONE_INLINE uint32_t redzone_sample_start(const struct redzone *zone, uint32_t first)
{
    uint32_t into_word = (uint32_t)((zone->address + first) % 4);
    return first < into_word ? 0 : first - into_word;
}
