#include "interpose/redzones/by_copies.h"

#include <sys/mman.h>

#include "interpose/base/lock.h"
#include "interpose/base/numbers.h"
#include "interpose/redzones/by_host.h"
#include "interpose/timeline/order.h"

enum {
    STAGING_BYTES = 16 << 20,
    MOST_PENDING = 8192
};

struct pending {
    struct redzone zone;
    uint64_t tag;
    uint64_t position; /* in the staging ring */
    struct fence fence;
    enum {
        BEING_QUEUED,
        QUEUED,
        COMPARED
    } state;
};

struct copies {
    uint8_t pattern[2 * REDZONE_PERIOD]; /* by phase */
    uint8_t staging[STAGING_BYTES];
    struct pending pending[MOST_PENDING];
    uint64_t
        first GUARDED_BY(main_lock); /* the oldest entry of `pending` that is in use; these three only grow */
    uint64_t end GUARDED_BY(main_lock);
    uint64_t staged GUARDED_BY(main_lock);
};

struct copies *by_copies_create(void)
{
    CUdeviceptr unused;
    struct copies *copies = contexts_pin(sizeof *copies, &unused);
    if (copies)
        by_host_paint(&(struct redzone){.length = sizeof copies->pattern}, copies->pattern);
    return copies;
}

void by_copies_destroy(struct copies *copies)
{
    if (copies)
        munmap(copies, sizeof *copies);
}

static struct pending *pending_at(struct copies *copies, uint64_t n)
{
    return &copies->pending[n % MOST_PENDING];
}

static bool reserve(struct copies *copies, const struct redzone *zone, uint64_t tag) REQUIRES(main_lock)
{
    uint64_t position = copies->staged, left = STAGING_BYTES - position % STAGING_BYTES;
    position += left < zone->length ? left : 0;
    uint64_t oldest = copies->first < copies->end ? pending_at(copies, copies->first)->position : position;
    if (copies->end - copies->first == MOST_PENDING || position + zone->length - oldest > STAGING_BYTES)
        return false;
    *pending_at(copies, copies->end++) = (struct pending){.zone = *zone, .tag = tag, .position = position};
    copies->staged = position + zone->length;
    return true;
}

static bool paint(const struct copies *copies, const struct redzone *zone, CUstream stream)
{
    for (uint64_t at = zone->address, end = at + zone->length, length; at < end; at += length) {
        length = at_most(end - at, REDZONE_RUN - at % REDZONE_RUN);
        if (driver.cuMemcpyHtoDAsync_v2(at, copies->pattern + redzone_phase(at), length, stream) !=
            CUDA_SUCCESS)
            return false;
    }
    return true;
}

bool by_copies_submit(struct copies *copies, struct redzone_ring *ring, const struct stream *stream,
                      const struct redzone_batch *batch, size_t count, struct by_copies_ticket *ticket)
{
    bool whole = true;
    lock_take(&main_lock);
    by_copies_compare(copies, ring);
    ticket->first = copies->end;
    for (size_t i = 0; i < count && whole; i++)
        whole = batch->zones[i].action != REDZONE_SCAN || reserve(copies, &batch->zones[i], batch->tag);
    ticket->count = copies->end - ticket->first;
    lock_drop(&main_lock);

    uint64_t next = ticket->first;
    for (const struct redzone *zone = batch->zones; zone < batch->zones + count && whole; zone++) {
        if (zone->action == REDZONE_SCAN) {
            uint8_t *staged = copies->staging + pending_at(copies, next++)->position % STAGING_BYTES;
            whole = driver.cuMemcpyDtoHAsync_v2(staged, zone->address, zone->length, stream->key.handle) ==
                    CUDA_SUCCESS;
        }
        whole = whole && paint(copies, zone, stream->key.handle);
    }
    lock_take(&main_lock);
    for (uint64_t n = ticket->first; !whole && n < ticket->first + ticket->count; n++)
        pending_at(copies, n)->zone.length = 0; /* nothing to compare */
    lock_drop(&main_lock);
    return whole;
}

void by_copies_submitted(struct copies *copies, struct by_copies_ticket ticket, struct fence fence)
{
    for (uint64_t n = ticket.first; n < ticket.first + ticket.count; n++) {
        pending_at(copies, n)->fence = fence;
        pending_at(copies, n)->state = QUEUED;
    }
}

static void compare(const struct copies *copies, const struct pending *pending, struct redzone_ring *ring)
{
    struct redzone_damage damage = {.zone = pending->zone, .tag = pending->tag};
    if (!by_host_scan(&damage, copies->staging + pending->position % STAGING_BYTES))
        return;
    damage.ticket = ++ring->tickets;
    ring->entries[(damage.ticket - 1) % REDZONE_RING_ENTRIES] = damage;
}

OFF_PATH void by_copies_compare(struct copies *copies, struct redzone_ring *ring)
{
    for (uint64_t n = copies->first; n < copies->end; n++) {
        struct pending *pending = pending_at(copies, n);
        if (pending->state == QUEUED && order_passed(pending->fence)) {
            compare(copies, pending, ring);
            pending->state = COMPARED;
        }
        if (pending->state == COMPARED && n == copies->first)
            copies->first++;
    }
}
