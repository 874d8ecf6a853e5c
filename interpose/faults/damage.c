#include "interpose/faults/damage.h"

#include <stdlib.h>

#include "interpose/base/lock.h"
#include "interpose/base/turn.h"
#include "interpose/buffers/foreign.h"
#include "interpose/buffers/records.h"
#include "interpose/faults/evidence.h"
#include "interpose/faults/reporter.h"
#include "interpose/graphs/suspects.h"
#include "interpose/heap/heap.h"
#include "interpose/journal/journal.h"
#include "interpose/launches/launches.h"
#include "interpose/redzones/by_host.h"
#include "interpose/redzones/scanner.h"
#include "interpose/redzones/spans.h"
#include "interpose/replay/launch_data.h"

enum {
    MOST_ZONES = 2 * REDZONE_RING_ENTRIES,
    MOST_SLABS = 16
};

/* One thread collects at a time, so that a span is not split between two. */
static struct turn collecting;

/* Whether the scan came straight after one kernel, in a stream or in a graph. */
static bool is_exact(const struct redzone_damage *damage) REQUIRES(main_lock)
{
    const struct journal_launch *tagged = launches_at(damage->tag);
    return damage->tag && !(tagged && tagged->kind == LAUNCH_GRAPH);
}

/* The lasting redzones of a private pool's slot lie around all its buffers. The damage is put down to the
 * newest, unless a graph has one that is nearer, or no launch outside a graph was given it. */
static struct journal_buffer nearest_private(const struct heap_buffer *answer,
                                             const struct redzone_damage *damage) REQUIRES(main_lock)
{
    uint64_t address = damage->zone.address + damage->first;
    struct journal_buffer newest = answer->newest;
    newest.died = 0; /* the job may still use it */
    const struct journal_buffer *graphs =
        is_exact(damage) ? NULL : suspects_buffer_near(&answer->record, address);
    return graphs && (journal_buffer_distance(graphs, address) < journal_buffer_distance(&newest, address) ||
                      !launches_last_reference(&newest, damage->zone.since, UINT64_MAX))
               ? *graphs
               : newest;
}

/* The scanned buffer may have been freed since, and its slot used again. */
static bool owner_of(const struct redzone_damage *damage, struct journal_buffer *buffer) REQUIRES(main_lock)
{
    struct heap_buffer answer;
    uint64_t id = damage->zone.buffer;
    if (heap_find(job_heap, damage->zone.address, &answer) && answer.newest.id == id) {
        *buffer = answer.is_private ? nearest_private(&answer, damage) : answer.record;
        return true;
    }
    const struct journal_buffer *other = foreign_find(damage->zone.address - 1);
    other = other && other->id == id ? other : suspects_buffer_by_id(id);
    if (other)
        *buffer = *other;
    return other || records_find_freed(id, buffer);
}

RARE static size_t take(struct context *context, struct damaged_zone *zones, size_t count) EXCLUDES(main_lock)
{
    lock_take(&main_lock);
    for (struct damaged_zone *zone = zones + count;
         count < MOST_ZONES && scanner_take(context, &zone->damage); zone = zones + count) {
        struct journal_buffer buffer;
        uint64_t address = zone->damage.zone.address;
        if (!owner_of(&zone->damage, &buffer))
            continue;
        zone->side = address < buffer.address    ? ZONE_BEFORE
                     : address == buffer.address ? ZONE_BODY
                                                 : ZONE_AFTER;
        zone->slab = heap_slab_at(job_heap, address);
        count++;
    }
    lock_drop(&main_lock);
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
        heap_sweep_slab(job_heap, context, zones[i].damage.zone.address);
        count = take(context, zones, count);
    }
    return count;
}

/* How likely the zone's buffer is to be the one that was overrun; 0 if no launch was given it. The first
 * scan straight after a launch outranks later ones, and those outrank the newest launch that was given a
 * buffer. */
static uint64_t suspicion(const struct damaged_zone *zone) REQUIRES(main_lock)
{
    struct journal_buffer buffer;
    if (zone->damage.tag)
        return UINT64_MAX - zone->damage.tag;
    const struct journal_launch *launch =
        owner_of(&zone->damage, &buffer)
            ? launches_last_reference(&buffer, zone->damage.zone.since, UINT64_MAX)
            : NULL;
    return launch ? launch->number : 0;
}

/* A span that goes from the end of one buffer to the start of another could be either's. */
static const struct damaged_zone *culprit(const struct damaged_zone *first, const struct damaged_zone *last,
                                          struct journal_evidence *evidence) REQUIRES(main_lock)
{
    if (first == last || last->side != ZONE_BEFORE)
        return first->side == ZONE_BEFORE && first->damage.zone.buffer == last->damage.zone.buffer ? last
                                                                                                   : first;
    if (first->side == ZONE_BEFORE)
        return last;
    if (spans_reach_start(first) != spans_reach_end(last))
        return spans_reach_start(first) ? first : last;
    uint64_t first_suspicion = suspicion(first), last_suspicion = suspicion(last);
    const struct damaged_zone *chosen = last_suspicion > first_suspicion ? last : first;
    if (!first_suspicion == !last_suspicion && !chosen->damage.tag &&
        owner_of(&(chosen == first ? last : first)->damage, &evidence->other))
        evidence->flags |= EVIDENCE_AMBIGUOUS;
    return chosen;
}

static void keep_launches(struct journal_evidence *evidence, const struct redzone_damage *damage)
    REQUIRES(main_lock)
{
    const struct journal_launch *tagged = launches_at(damage->tag);
    bool is_kernel = tagged && tagged->kind == LAUNCH_KERNEL;
    if (is_kernel)
        suspects_keep_launch(evidence, tagged);
    if (is_kernel || suspects_keep_tagged(evidence, damage->tag, evidence->buffer.id)) {
        evidence->references = 1;
        evidence->flags |= EVIDENCE_EXACT;
        return;
    }
    launches_keep_references(evidence, &evidence->buffer, damage->zone.since);
    /* A sweep does not know that a graph is still running, so its "clean" may be premature. */
    suspects_keep_references(evidence, &evidence->buffer,
                             evidence->references ? damage->zone.since : evidence->buffer.born);
}

RARE static void record_span(const struct damaged_zone *span, size_t length) REQUIRES(main_lock)
{
    const struct damaged_zone *last = &span[length - 1];
    struct journal_evidence draft = {.kind = EVIDENCE_DAMAGE, .access = JOURNAL_WRITE};
    const struct damaged_zone *zone = culprit(span, last, &draft);
    const struct redzone_damage *damage = &zone->damage;
    if (!owner_of(damage, &draft.buffer))
        return;
    heap_note_damage(job_heap);
    draft.context = draft.buffer.context;
    draft.address = span->damage.zone.address + span->damage.first;
    draft.length = last->damage.zone.address + last->damage.last + 1 - draft.address;
    for (size_t i = 0; i < length; i++) {
        draft.bad_bytes += span[i].damage.count;
        draft.trampled += i && span[i].damage.zone.buffer != span[i - 1].damage.zone.buffer;
    }
    if (zone->side == ZONE_BEFORE ? spans_reach_start(span) : spans_reach_end(last))
        draft.flags |= EVIDENCE_OPEN_ENDED;
    draft.sample_address = damage->zone.address + redzone_sample_start(&damage->zone, damage->first);
    memcpy(draft.sample, damage->sample, sizeof draft.sample);

    const struct journal_launch *tagged = damage->tag ? launches_at(damage->tag) : NULL;
    uint64_t key =
        hash_mix(hash_mix(0, (uint64_t)draft.buffer.site << 32 | zone->side), tagged ? tagged->what : 0);
    struct journal_evidence *evidence = evidence_begin(key, draft);
    if (evidence) {
        keep_launches(evidence, damage);
        evidence_commit();
    }
}

HOT_PATH static bool has_damage(struct context *context) EXCLUDES(main_lock)
{
    lock_take(&main_lock);
    bool any = scanner_has_damage(context);
    lock_drop(&main_lock);
    return any;
}

OFTEN static bool collect(struct context *context, bool gpu_works) EXCLUDES(main_lock)
{
    struct damaged_zone *zones = has_damage(context) ? malloc(MOST_ZONES * sizeof *zones) : NULL;
    size_t count = zones ? take(context, zones, 0) : 0;
    if (count && gpu_works)
        count = take_neighbours(context, zones, count);
    if (count)
        spans_sort(zones, count);
    lock_take(&main_lock);
    for (size_t at = 0, length; at < count; at += length) {
        length = spans_length(zones + at, count - at);
        record_span(zones + at, length);
    }
    lock_drop(&main_lock);
    if (count)
        launch_data_save();

    free(zones);
    return count != 0;
}

/* The turn is taken even when nothing seems to be there: another thread may be half-way through it. */
void damage_collect(struct context *context, bool gpu_works)
{
    if (!turn_begin(&collecting, REPORTER_LONGEST))
        return;
    collect(context, gpu_works);
    turn_end(&collecting);
}

OFTEN void damage_report(struct context *context)
{
    if (!turn_begin(&collecting, REPORTER_LONGEST))
        return;
    if (collect(context, true))
        reporter_show(REPORTER_ROUTINE);
    turn_end(&collecting);
}

struct foreign_scan {
    uint32_t context;
    bool damaged;
};

static void scan_foreign(const struct journal_buffer *buffer, void *data) REQUIRES(main_lock)
{
    struct foreign_scan *scan = data;
    struct damaged_zone zone = {.damage.zone = {buffer->address + buffer->size, FOREIGN_REDZONE, REDZONE_SCAN,
                                                buffer->id, buffer->born},
                                .side = ZONE_AFTER};
    uint8_t *bytes = (uint8_t *)(uintptr_t)zone.damage.zone.address;
    if (buffer->protection != PROTECTION_REDZONES || buffer->context != scan->context ||
        !by_host_scan(&zone.damage, bytes))
        return;
    by_host_paint(&zone.damage.zone, bytes);
    record_span(&zone, 1);
    scan->damaged = true;
}

void damage_scan_foreign(const struct context *context)
{
    struct foreign_scan scan = {context->id, false};
    lock_take(&main_lock);
    if (context->state == CONTEXT_OPEN)
        foreign_each(scan_foreign, &scan);
    lock_drop(&main_lock);
    if (scan.damaged)
        launch_data_save();
}

void damage_report_foreign(uint64_t address)
{
    struct foreign_scan scan = {0};
    lock_take(&main_lock);
    const struct journal_buffer *buffer = foreign_find(address);
    const struct context *context = buffer ? contexts_by_id(scan.context = buffer->context) : NULL;
    if (context && context->state == CONTEXT_OPEN)
        scan_foreign(buffer, &scan);
    lock_drop(&main_lock);
    if (scan.damaged) {
        launch_data_save();
        reporter_show(REPORTER_ROUTINE);
    }
}
