/* The host twin of cufence's own kernel. */
#include "kernels/redzones.h"

#include "tests/sim/code.h"
#include "tests/sim/memory.h"

#include <sys/param.h>

/* The bytes that belong at `address`, for REDZONE_PERIOD bytes or to the end of its run. */
static const uint8_t *pattern_at(uint64_t address)
{
    static uint8_t pattern[2 * REDZONE_PERIOD];
    if (!pattern[0])
        for (size_t i = 0; i < sizeof pattern; i++)
            pattern[i] = redzone_byte(i);
    return pattern + redzone_phase(address);
}

static void note_damage(struct redzone_damage *damage, const uint8_t *bytes, uint32_t offset, uint32_t size)
{
    const uint8_t *pattern = pattern_at(damage->zone.address + offset);
    if (memcmp(bytes, pattern, size) == 0)
        return;
    for (uint32_t i = 0; i < size; i++) {
        if (bytes[i] == pattern[i])
            continue;
        if (!damage->count++)
            damage->first = offset + i;
        damage->last = offset + i;
    }
}

/* Paints the zone, or with `damage` only compares it. */
static bool sweep(const struct context *context, const struct redzone *zone, struct redzone_damage *damage)
{
    for (uint64_t done = 0, part; done < zone->length; done += part) {
        part =
            MIN(MIN(zone->length - done, REDZONE_PERIOD), REDZONE_RUN - (zone->address + done) % REDZONE_RUN);
        uint8_t *bytes =
            mmu_translate(context, zone->address + done, &part, damage ? ACCESS_READ : ACCESS_WRITE);
        if (!bytes)
            return false;
        if (damage)
            note_damage(damage, bytes, done, part);
        else
            memcpy(bytes, pattern_at(zone->address + done), part);
    }
    return true;
}

static void take_sample(const struct context *context, struct redzone_damage *damage)
{
    uint32_t start = redzone_sample_start(&damage->zone, damage->first);
    for (uint32_t i = 0; i < REDZONE_SAMPLE_BYTES && start + i < damage->zone.length; i++)
        damage->sample[i] =
            *mmu_translate(context, damage->zone.address + start + i, &(uint64_t){1}, ACCESS_READ);
}

static bool report(const struct context *context, uint64_t address, const struct redzone_damage *damage)
{
    uint64_t size = sizeof(struct redzone_ring);
    struct redzone_ring *ring = (void *)mmu_translate(context, address, &size, ACCESS_ATOMIC);
    if (!ring)
        return false;
    if (size < sizeof *ring) {
        fault_raise(context, (struct fault){CUDA_ERROR_ILLEGAL_ADDRESS, .unmapped = true,
                                            .access = ACCESS_WRITE, .address = address + size});
        return false;
    }
    uint32_t ticket = __atomic_add_fetch(&ring->tickets, 1, __ATOMIC_ACQ_REL);
    struct redzone_damage *entry = &ring->entries[(ticket - 1) % REDZONE_RING_ENTRIES];
    memcpy(entry, damage, offsetof(struct redzone_damage, ticket));
    memcpy(entry->sample, damage->sample, sizeof entry->sample);
    __atomic_store_n(&entry->ticket, ticket, __ATOMIC_RELEASE);
    return true;
}

static bool run_zone(const struct context *context, const struct redzone_batch *batch,
                     const struct redzone *zone)
{
    if (zone->action != REDZONE_SCAN)
        return sweep(context, zone, NULL);
    struct redzone_damage damage = {.zone = *zone, .tag = batch->tag};
    if (!sweep(context, zone, &damage))
        return false;
    if (!damage.count)
        return true;
    take_sample(context, &damage);
    return sweep(context, zone, NULL) && report(context, batch->ring, &damage);
}

static bool run(const struct task *task)
{
    const struct redzone_batch *batch = (const void *)task->work.bytes;
    for (unsigned i = 0; i < task->work.launch.grid[0] && i < REDZONE_BATCH_ZONES; i++)
        if (!run_zone(task->work.context, batch, &batch->zones[i]))
            return false;
    return true;
}

const struct twin redzones_twin = {REDZONE_KERNEL, sizeof(struct redzone_batch), run};
