#include "interpose/launches/launches.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "interpose/base/time.h"
#include "interpose/journal/journal.h"
#include "interpose/timeline/order.h"

enum {
    REFERENCES_KEPT = 8,
    USUAL_PARAMETER_BYTES = 512
};

static uint32_t this_thread(void)
{
    static _Thread_local uint32_t id;
    return id ? id : (id = (uint32_t)syscall(SYS_gettid));
}

/* Parameters never straddle the end of their ring. The count moves first, so that a reader never takes the
 * new bytes for those of the old launch that they overwrite. */
static uint64_t store_bytes(const void *bytes, size_t size) REQUIRES(main_lock)
{
    uint64_t capacity = journal->sections[SECTION_LAUNCH_BYTES].capacity,
             position = journal_count(SECTION_LAUNCH_BYTES);
    uint64_t left = capacity - (position & (capacity - 1));
    position += left < size ? left : 0;
    journal_set_count(SECTION_LAUNCH_BYTES, position + (size + 7) / 8 * 8);
    if (size)
        memcpy(journal_ring_record(SECTION_LAUNCH_BYTES, position), bytes, size);
    return position;
}

static struct journal_launch *in_ring(uint64_t number) REQUIRES(main_lock)
{
    struct journal_launch *launch = journal_ring_record(SECTION_LAUNCHES, number - 1);
    return number && launch->number == number ? launch : NULL;
}

const struct journal_launch *launches_at(uint64_t number)
{
    return in_ring(number);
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
    launch->bytes = store_bytes(bytes, launch->size);
    launch->number = journal_count(SECTION_LAUNCHES) + 1;
    journal_commit(journal_ring_record(SECTION_LAUNCHES, launch->number - 1), launch, sizeof *launch);
    journal_set_count(SECTION_LAUNCHES, launch->number);
    journal_prefetch(SECTION_LAUNCHES, launch->number, sizeof *launch);
    journal_prefetch(SECTION_LAUNCH_BYTES, journal_count(SECTION_LAUNCH_BYTES), USUAL_PARAMETER_BYTES);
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
    struct journal_launch *record = in_ring(launch->number);
    if (record) {
        record->flags = launch->flags;
        record->tick = launch->tick;
    }
    return fence;
}

const void *launches_bytes(const struct journal_launch *launch)
{
    bool overwritten = journal_count(SECTION_LAUNCH_BYTES) - launch->bytes >
                       journal->sections[SECTION_LAUNCH_BYTES].capacity;
    return overwritten ? NULL : journal_ring_record(SECTION_LAUNCH_BYTES, launch->bytes);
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

uint32_t launches_keep(struct journal_evidence *evidence, struct journal_launch launch, const void *bytes)
{
    uint32_t first_byte = bytes && launch.size ? journal_append(SECTION_KEPT_BYTES, bytes, launch.size) : 0;
    launch.bytes = first_byte ? first_byte - 1 : 0;
    launch.size = first_byte ? launch.size : 0;
    uint32_t id = journal_append(SECTION_KEPT, &launch, 1);
    if (id && !evidence->kept_count++)
        evidence->kept = id;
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
    for (uint64_t number = (before < end ? before : end) - 1; number >= since && (launch = in_ring(number));
         number--)
        if (launch->kind == LAUNCH_KERNEL && !(launch->flags & LAUNCH_REFUSED) &&
            launches_refers_to(launches_bytes(launch), launch->size, buffer))
            return launch;
    return NULL;
}

void launches_keep_references(struct journal_evidence *evidence, const struct journal_buffer *buffer,
                              uint64_t since)
{
    for (const struct journal_launch *launch = launches_last_reference(buffer, since, UINT64_MAX); launch;
         launch = launches_last_reference(buffer, since, launch->number))
        if (evidence->references++ < REFERENCES_KEPT)
            launches_keep(evidence, *launch, launches_bytes(launch));
}

void launches_each_current(void (*visit)(const struct journal_launch *launch, void *data), void *data)
{
    static const struct journal_launch *current[STREAM_LIMIT];
    memset(current, 0, sizeof current);
    uint64_t number = journal_count(SECTION_LAUNCHES);
    for (const struct journal_launch *launch; (launch = in_ring(number)); number--)
        if (!(launch->flags & LAUNCH_REFUSED) &&
            (!launch->tick || launch->tick > streams_at(launch->stream - 1U)->done))
            current[launch->stream - 1] = launch;
    for (size_t i = 0; i < streams_count(); i++)
        if (current[i])
            visit(current[i], data);
}
