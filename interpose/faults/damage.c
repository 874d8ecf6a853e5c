#include "interpose/faults/damage.h"

#include <pthread.h>
#include <stdlib.h>

#include "interpose/base/lock.h"
#include "interpose/buffers/records.h"
#include "interpose/faults/evidence.h"
#include "interpose/graphs/graphs.h"
#include "interpose/heap/heap.h"
#include "interpose/journal/journal.h"
#include "interpose/launches/launches.h"
#include "interpose/redzones/scanner.h"
#include "interpose/redzones/spans.h"
#include "interpose/replay/launch_data.h"

enum {
    MOST_ZONES = 2 * REDZONE_RING_ENTRIES,
    MOST_SLABS = 16
};

/* One collector at a time, so that a run is not split between two. It comes before the main lock. */
static pthread_mutex_t collecting = PTHREAD_MUTEX_INITIALIZER;

/* Locked. The scanned buffer may have been freed since, and its slot used again. */
static bool owner_of(const struct redzone *zone, struct journal_buffer *buffer)
{
    struct heap_answer answer;
    if (!heap_find(zone->address, &answer) || answer.record.id != zone->buffer)
        return records_find_freed(zone->buffer, buffer);
    *buffer = answer.record;
    return true;
}

static size_t take(struct context *context, struct damaged_zone *zones, size_t count)
{
    lock_take();
    for (struct damaged_zone *zone = zones + count;
         count < MOST_ZONES && scanner_take(context, &zone->damage); zone = zones + count) {
        struct journal_buffer buffer;
        uint64_t address = zone->damage.zone.address;
        if (!owner_of(&zone->damage.zone, &buffer))
            continue;
        zone->side = address < buffer.address    ? ZONE_BEFORE
                     : address == buffer.address ? ZONE_BODY
                                                 : ZONE_AFTER;
        zone->slab = heap_slab_at(address);
        count++;
    }
    lock_drop();
    return count;
}

static size_t take_neighbours(struct context *context, struct damaged_zone *zones, size_t count)
{
    uint64_t swept[MOST_SLABS];
    size_t slabs = 0;
    for (size_t i = 0, found = count; i < found && slabs < MOST_SLABS; i++) {
        size_t known = 0;
        while (known < slabs && swept[known] != zones[i].slab)
            known++;
        if (!zones[i].slab || known < slabs)
            continue;
        swept[slabs++] = zones[i].slab;
        heap_sweep_slab(context, zones[i].damage.zone.address);
        count = take(context, zones, count);
    }
    return count;
}

/* Locked. How likely the zone's buffer is to be the one that was overrun; 0 if no launch named it. The first
 * scan straight after a launch outranks later ones, and those outrank the newest launch to hold a buffer. */
static uint64_t suspicion(const struct damaged_zone *zone)
{
    struct journal_buffer buffer;
    if (zone->damage.tag)
        return UINT64_MAX - zone->damage.tag;
    const struct journal_launch *launch =
        owner_of(&zone->damage.zone, &buffer)
            ? launches_last_reference(&buffer, zone->damage.zone.since, UINT64_MAX)
            : NULL;
    return launch ? launch->number : 0;
}

/* Locked. A run from the end of one buffer to the start of another could be either's. */
static const struct damaged_zone *culprit(const struct damaged_zone *first, const struct damaged_zone *last,
                                          struct journal_evidence *evidence)
{
    if (first == last || last->side != ZONE_BEFORE)
        return first->side == ZONE_BEFORE && first->damage.zone.buffer == last->damage.zone.buffer ? last
                                                                                                   : first;
    if (first->side == ZONE_BEFORE)
        return last;
    if (spans_reach_start(first) != spans_reach_end(last))
        return spans_reach_start(first) ? first : last;
    uint64_t first_held = suspicion(first), last_held = suspicion(last);
    const struct damaged_zone *chosen = last_held > first_held ? last : first;
    if (!first_held == !last_held && !chosen->damage.tag &&
        owner_of(&(chosen == first ? last : first)->damage.zone, &evidence->other))
        evidence->flags |= EVIDENCE_AMBIGUOUS;
    return chosen;
}

/* Locked. */
static void keep_launches(struct journal_evidence *evidence, const struct redzone_damage *damage)
{
    const struct journal_launch *tagged = launches_at(damage->tag);
    if (tagged && tagged->kind == LAUNCH_KERNEL) {
        launches_keep(evidence, *tagged, launches_bytes(tagged));
        evidence->references = 1;
        evidence->flags |= EVIDENCE_EXACT;
        return;
    }
    launches_keep_references(evidence, &evidence->buffer, damage->zone.since);
    /* A sweep does not know that a graph is still running, so its "clean" may be premature. */
    graphs_keep_references(evidence, &evidence->buffer,
                           evidence->references ? damage->zone.since : evidence->buffer.born);
}

/* Locked. */
static void record_run(const struct damaged_zone *run, size_t length)
{
    const struct damaged_zone *last = &run[length - 1];
    struct journal_evidence draft = {.kind = EVIDENCE_DAMAGE, .access = JOURNAL_WRITE};
    const struct damaged_zone *zone = culprit(run, last, &draft);
    const struct redzone_damage *damage = &zone->damage;
    if (!owner_of(&damage->zone, &draft.buffer))
        return;
    draft.context = draft.buffer.context;
    draft.address = run->damage.zone.address + run->damage.first;
    draft.length = last->damage.zone.address + last->damage.last + 1 - draft.address;
    for (size_t i = 0; i < length; i++) {
        draft.bad_bytes += run[i].damage.count;
        draft.trampled += i && run[i].damage.zone.buffer != run[i - 1].damage.zone.buffer;
    }
    if (zone->side == ZONE_BEFORE ? spans_reach_start(run) : spans_reach_end(last))
        draft.flags |= EVIDENCE_OPEN_ENDED;
    draft.sample_address = damage->zone.address + redzone_sample_start(&damage->zone, damage->first);
    memcpy(draft.sample, damage->sample, sizeof draft.sample);

    const struct journal_launch *holder = damage->tag ? launches_at(damage->tag) : NULL;
    uint64_t key =
        hash_mix(hash_mix(0, (uint64_t)draft.buffer.site << 32 | zone->side), holder ? holder->what : 0);
    struct journal_evidence *evidence = evidence_begin(key, draft);
    if (evidence) {
        keep_launches(evidence, damage);
        evidence_commit();
    }
}

static bool has_damage(struct context *context)
{
    lock_take();
    bool any = scanner_has_damage(context);
    lock_drop();
    return any;
}

bool damage_collect(struct context *context, bool gpu_works)
{
    /* Taken even when nothing seems to be there: another thread may be half-way through it. */
    pthread_mutex_lock(&collecting);
    struct damaged_zone *zones = has_damage(context) ? malloc(MOST_ZONES * sizeof *zones) : NULL;
    size_t count = zones ? take(context, zones, 0) : 0;
    if (count && gpu_works)
        count = take_neighbours(context, zones, count);
    if (count)
        spans_sort(zones, count);
    lock_take();
    for (size_t at = 0, length; at < count; at += length) {
        length = spans_length(zones + at, count - at);
        record_run(zones + at, length);
    }
    lock_drop();
    if (count)
        launch_data_save();
    pthread_mutex_unlock(&collecting);
    free(zones);
    return count != 0;
}
