#include "interpose/launches/launches.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "interpose/base/arch/arch.h"
#include "interpose/base/numbers.h"
#include "interpose/base/time.h"
#include "interpose/journal/journal.h"
#include "interpose/launches/overdue.h"
#include "interpose/timeline/order.h"
#include "interpose/timeline/polls.h"

enum {
    REFERENCES_KEPT = 8,
    COPIES_LOOKED_AT = 16,
    MOST_BEGUN = 1024, /* of one stream */
    /* The oldest parts of the rings are given up this much at a time. */
    LAUNCHES_PER_COPY = 128,
    BYTES_PER_STEP = 16 << 10,
    /* Matrix products have kilobytes of parameters, which would push the job's data out of the caches. */
    LEAST_PAST_CACHES = 512,
    USUAL_BYTES = 128
};

/* Launches up to this number have been considered as overdue. All later ones are whole in the rings. */
static uint64_t considered GUARDED_BY(main_lock);
/* How much of each ring has been given up for overwriting. Launches go to their history then, and parameters
 * at once. */
static uint64_t launches_copied GUARDED_BY(main_lock), bytes_given_up GUARDED_BY(main_lock);

static uint32_t this_thread(void)
{
    static _Thread_local uint32_t id;
    return LIKELY(id) ? id : (id = (uint32_t)syscall(SYS_gettid));
}

static void copy_to_history(void) REQUIRES(main_lock)
{
    arch_copy_past_caches(journal_history_record(SECTION_LAUNCHES, launches_copied),
                          journal_ring_record(SECTION_LAUNCHES, launches_copied),
                          LAUNCHES_PER_COPY * sizeof(struct journal_launch));
    arch_finish_copies();
    launches_copied += LAUNCHES_PER_COPY;
}

static bool lacks_launch(void) REQUIRES(main_lock)
{
    return journal_count(SECTION_LAUNCHES) == launches_copied + journal_ring_capacity(SECTION_LAUNCHES);
}

static bool lacks_bytes(uint64_t end) REQUIRES(main_lock)
{
    return end > bytes_given_up + journal_ring_capacity(SECTION_LAUNCH_BYTES);
}

/* For one more launch, whose parameters will end at this position. Finished launches are passed over early,
 * while their records are still in the cache. */
HOT_PATH static void make_room(uint64_t bytes_end) REQUIRES(main_lock)
{
    if (lacks_launch())
        copy_to_history();
    while (lacks_bytes(bytes_end))
        bytes_given_up += BYTES_PER_STEP;
    for (; considered < journal_count(SECTION_LAUNCHES); considered++) {
        const struct journal_launch *oldest = journal_ring_record(SECTION_LAUNCHES, considered);
        if (considered >= launches_copied && oldest->bytes >= bytes_given_up && overdue_is_unfinished(oldest))
            return;
        overdue_consider(oldest);
    }
}

/* Parameters never straddle the end of their ring. The count moves first, so that a reader never takes the
 * new bytes for those of the old launch that they overwrite. */
static uint64_t place_bytes(size_t size) REQUIRES(main_lock)
{
    uint64_t capacity = journal_ring_capacity(SECTION_LAUNCH_BYTES),
             unit = size < LEAST_PAST_CACHES ? sizeof(uint64_t) : ARCH_CACHE_LINE,
             position = round_up(journal_count(SECTION_LAUNCH_BYTES), unit);
    uint64_t left = capacity - position % capacity;
    position += left < size ? left : 0;
    uint64_t end = position + round_up(size, unit);
    if (UNLIKELY(lacks_launch() || lacks_bytes(end)))
        make_room(end);
    journal_set_count(SECTION_LAUNCH_BYTES, end);
    return position;
}

static void store_bytes(uint64_t position, const void *bytes, size_t size) REQUIRES(main_lock)
{
    void *ring = journal_ring_record(SECTION_LAUNCH_BYTES, position),
         *history = journal_history_record(SECTION_LAUNCH_BYTES, position);
    if (size >= LEAST_PAST_CACHES) {
        arch_copy_past_caches(ring, bytes, size);
        arch_copy_past_caches(history, bytes, size);
        arch_finish_copies();
    } else if (LIKELY(size)) {
        memcpy(ring, bytes, size);
        memcpy(history, bytes, size);
    }
}

/* The rings are larger than the caches. */
static void prefetch_next(const struct journal_launch *launch) REQUIRES(main_lock)
{
    uint64_t position = journal_count(SECTION_LAUNCH_BYTES);
    hot_prefetch(journal_ring_record(SECTION_LAUNCHES, launch->number), 2 * sizeof *launch);
    hot_prefetch(journal_ring_record(SECTION_LAUNCH_BYTES, position), USUAL_BYTES + 1);
    hot_prefetch(journal_history_record(SECTION_LAUNCH_BYTES, position), USUAL_BYTES + 1);
}

static struct journal_launch *with_number(uint64_t number) REQUIRES(main_lock)
{
    struct journal_launch *launch = number > launches_copied
                                        ? journal_ring_record(SECTION_LAUNCHES, number - 1)
                                        : journal_history_record(SECTION_LAUNCHES, number - 1);
    return number && launch->number == number ? launch : NULL;
}

const struct journal_launch *launches_at(uint64_t number)
{
    return with_number(number);
}

void launches_begin(struct journal_launch *launch, const void *bytes, struct stream *stream)
{
    struct fence after = order_dependency(stream);
    launch->time = time_wall_coarse();
    launch->thread = this_thread();
    launch->stream = (uint16_t)stream->id;
    launch->context = (uint16_t)stream->context->id;
    launch->after_stream = (uint16_t)(after.stream ? after.stream->id : 0);
    launch->after_tick = after.tick;
    launch->flags |= stream->submitting++ ? LAUNCH_RACED : 0;
    launch->bytes = place_bytes(launch->size);
    launch->number = journal_count(SECTION_LAUNCHES) + 1;
    store_bytes(launch->bytes, bytes, launch->size);
    journal_commit(journal_ring_record(SECTION_LAUNCHES, launch->number - 1), launch, sizeof *launch);
    journal_set_count(SECTION_LAUNCHES, launch->number);
}

static void complete(struct journal_launch *record, const struct journal_launch *launch)
{
    if (LIKELY(record->number == launch->number)) {
        record->flags = launch->flags;
        record->tick = launch->tick;
    }
}

/* Other threads have gone round the rings while the driver had this launch. */
RARE static void complete_copies(const struct journal_launch *launch) REQUIRES(main_lock)
{
    complete(journal_history_record(SECTION_LAUNCHES, launch->number - 1), launch);
    overdue_complete(launch);
}

struct fence launches_end(struct journal_launch *launch, struct stream *stream, bool accepted)
{
    struct fence fence = accepted ? order_advance(stream) : (struct fence){0};
    launch->tick = fence.tick;
    launch->flags |= (--stream->submitting ? LAUNCH_RACED : 0) | (accepted ? 0 : LAUNCH_REFUSED);
    journal->launches += accepted && launch->kind != LAUNCH_COPY;
    struct journal_stream *stream_record = journal_record(SECTION_STREAMS, stream->id);
    if (accepted)
        stream_record->launched = stream->launched = fence.tick;
    complete(journal_ring_record(SECTION_LAUNCHES, launch->number - 1), launch);
    if (launch->number <= considered)
        complete_copies(launch);
    prefetch_next(launch);
    return fence;
}

const void *launches_bytes(const struct journal_launch *launch)
{
    const void *overdue = overdue_bytes(launch);
    bool overwritten = journal_count(SECTION_LAUNCH_BYTES) - launch->bytes >
                       JOURNAL_HISTORY_FACTOR * journal_ring_capacity(SECTION_LAUNCH_BYTES);
    return overdue || overwritten ? overdue : journal_history_record(SECTION_LAUNCH_BYTES, launch->bytes);
}

bool launches_refers_to(const void *bytes, size_t size, const struct journal_buffer *buffer)
{
    for (size_t offset = 0; bytes && offset + sizeof(uint64_t) <= size; offset += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const char *)bytes + offset, sizeof word);
        if (journal_buffer_reaches(buffer, word))
            return true;
    }
    return false;
}

bool launches_last_copy(const struct stream *stream, uint64_t address, size_t size, struct journal_copy *copy)
{
    for (uint64_t back = 0; back < COPIES_LOOKED_AT; back++) {
        const struct journal_launch *launch = launches_at(less(journal_count(SECTION_LAUNCHES), back));
        const void *bytes = launch && launch->kind == LAUNCH_COPY ? launches_bytes(launch) : NULL;
        if (!bytes)
            continue;
        memcpy(copy, bytes, sizeof *copy);
        if (copy->to < address + size && address < copy->to + copy->to_length)
            return launch->stream == stream->id && copy->from_length == copy->to_length &&
                   copy->to <= address && address + size <= copy->to + copy->to_length;
    }
    return false;
}

uint32_t launches_keep(struct journal_evidence *evidence, struct journal_launch launch, const void *bytes)
{
    uint32_t first_byte = bytes && launch.size ? journal_append(SECTION_KEPT_BYTES, bytes, launch.size) : 0;
    bool lost_bytes = bytes && launch.size && !first_byte;
    launch.bytes = first_byte ? first_byte - 1 : 0;
    launch.size = first_byte ? launch.size : 0;
    uint32_t id = journal_append(SECTION_KEPT, &launch, 1);
    if (id && !evidence->kept_count++)
        evidence->kept = id;
    if (!id || lost_bytes)
        evidence->flags |= EVIDENCE_INCOMPLETE;
    return id;
}

void launches_keep_buffer(uint32_t kept, const struct journal_buffer *buffer)
{
    if (kept)
        journal_append(SECTION_KEPT_BUFFERS, &(struct journal_kept_buffer){.kept = kept, .buffer = *buffer},
                       1);
}

const struct journal_launch *launches_last_reference(const struct journal_buffer *buffer, uint64_t since,
                                                     uint64_t before)
{
    uint64_t end = buffer->died && !buffer->quarantine ? buffer->died : journal_count(SECTION_LAUNCHES) + 1;
    const struct journal_launch *launch;
    /* A copy is checked at its call, so it cannot have done damage. */
    for (uint64_t number = (before < end ? before : end) - 1;
         number >= since && (launch = with_number(number)); number--)
        if (launch->kind == LAUNCH_KERNEL && !(launch->flags & LAUNCH_REFUSED) &&
            launches_refers_to(launches_bytes(launch), launch->size, buffer))
            return launch;
    return NULL;
}

void launches_keep_references(struct journal_evidence *evidence, const struct journal_buffer *buffer,
                              uint64_t since)
{
    const struct journal_launch *oldest = with_number(since);
    if (since && since <= journal_count(SECTION_LAUNCHES) && !(oldest && launches_bytes(oldest)))
        evidence->flags |= EVIDENCE_INCOMPLETE;
    const struct journal_launch *newest = launches_last_reference(buffer, since, UINT64_MAX);
    bool repeats = true;
    for (const struct journal_launch *launch = newest; launch;
         launch = launches_last_reference(buffer, since, launch->number)) {
        repeats &= launch->what == newest->what && launch->site == newest->site;
        if (evidence->references++ < REFERENCES_KEPT)
            launches_keep(evidence, *launch, launches_bytes(launch));
    }
    evidence->flags |= newest && repeats ? EVIDENCE_REPEATS : 0;
}

/* All that may be unfinished, in order of number: the overdue ones, and then the ring's. NULL after the last.
 */
static const struct journal_launch *on_record(uint64_t place) REQUIRES(main_lock)
{
    uint64_t overdue = journal_count(SECTION_OVERDUE), number = considered + 1 + place - overdue;
    return place < overdue ? journal_record(SECTION_OVERDUE, (uint32_t)place + 1) : with_number(number);
}

/* One that is still being submitted has no tick, and may have begun if the newest that has one may. */
static void each_begun_after(uint64_t first, struct journal_evidence *evidence,
                             void (*visit)(struct journal_evidence *, const struct journal_launch *))
    REQUIRES(main_lock)
{
    uint16_t stream = on_record(first)->stream;
    uint64_t last = polls_last_begun(streams_at(stream - 1U), evidence->flags & EVIDENCE_UNPOLLED);
    size_t count = 0;
    const struct journal_launch *launch;
    for (uint64_t place = first + 1; last && (launch = on_record(place)); place++) {
        if (launch->stream != stream || !overdue_is_unfinished(launch) ||
            (launch->tick ? launch->tick : UINT64_MAX) > last)
            continue;
        if (++count == MOST_BEGUN) {
            evidence->flags |= EVIDENCE_INCOMPLETE;
            return;
        }
        visit(evidence, launch);
    }
}

void launches_each_current(struct journal_evidence *evidence, enum current_launches which,
                           void (*visit)(struct journal_evidence *, const struct journal_launch *))
{
    LARGE static uint64_t first_places[STREAM_LIMIT]; /* each plus 1 */
    const struct journal_launch *launch;
    memset(first_places, 0, sizeof first_places);
    for (uint64_t place = 0; (launch = on_record(place)); place++)
        if (!first_places[launch->stream - 1] && overdue_is_unfinished(launch))
            first_places[launch->stream - 1] = place + 1;
    for (uint32_t i = 0; i < streams_count(); i++) {
        launch = first_places[i] ? on_record(first_places[i] - 1) : NULL;
        if (journal_stream_lost_first(journal_record(SECTION_STREAMS, i + 1), launch ? launch->tick : 0)) {
            evidence->flags |= EVIDENCE_INCOMPLETE;
        } else if (launch) {
            visit(evidence, launch);
            if (which == CURRENT_BEGUN)
                each_begun_after(first_places[i] - 1, evidence, visit);
        }
    }
}
