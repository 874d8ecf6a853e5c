#include "interpose/buffers/records.h"

#include "interpose/base/check.h"
#include "interpose/journal/journal.h"

static uint64_t last_id GUARDED_BY(main_lock);
static uint32_t first_vacant GUARDED_BY(main_lock); /* a vacant record holds the next one's id in `site` */

static void enter(struct buffer *buffer) REQUIRES(main_lock)
{
    buffer->id_in_table = first_vacant;
    if (LIKELY(first_vacant))
        first_vacant = ((struct journal_buffer *)journal_record(SECTION_BUFFERS, first_vacant))->site;
    else
        buffer->id_in_table = journal_append(SECTION_BUFFERS, &(struct journal_buffer){0}, 1);
    records_update(buffer);
}

void records_open(struct buffer *buffer)
{
    struct journal_buffer *record = &buffer->record;
    record->id = ++last_id;
    record->born = journal_count(SECTION_LAUNCHES) + 1;
    if (record->protection == PROTECTION_GUARD) {
        journal->guarded++;
    } else if (record->protection == PROTECTION_REDZONES) {
        journal->redzoned++;
    } else {
        journal->unchecked++;
        journal->unchecked_kinds[record->memory]++;
    }
    enter(buffer);
}

void records_update(const struct buffer *buffer)
{
    if (LIKELY(buffer->id_in_table))
        journal_commit(journal_record(SECTION_BUFFERS, buffer->id_in_table), &buffer->record,
                       sizeof buffer->record);
}

void records_drop(struct buffer *buffer)
{
    if (!buffer->id_in_table)
        return;
    struct journal_buffer *vacant = journal_record(SECTION_BUFFERS, buffer->id_in_table);
    __atomic_store_n(&vacant->id, 0, __ATOMIC_RELEASE);
    vacant->site = first_vacant;
    first_vacant = buffer->id_in_table;
    buffer->id_in_table = 0;
}

void records_close(struct buffer *buffer, uint32_t site, uint32_t stream)
{
    struct journal_buffer *record = &buffer->record;
    uint64_t frees = journal_count(SECTION_FREES);
    ASSERT(record->id && !record->died);
    record->died = journal_count(SECTION_LAUNCHES) + 1;
    record->free_site = site;
    record->free_stream = (uint16_t)stream;
    journal_commit(journal_ring_record(SECTION_FREES, frees), record, sizeof *record);
    journal_set_count(SECTION_FREES, frees + 1);
    hot_prefetch(journal_ring_record(SECTION_FREES, frees + 4), sizeof *record);
    if (UNLIKELY(record->quarantine))
        records_update(buffer);
    else
        records_drop(buffer);
}

void records_quarantine(struct buffer *buffer, enum journal_quarantine reason)
{
    ASSERT(buffer->record.died && !buffer->id_in_table);
    buffer->record.quarantine = (uint8_t)reason;
    enter(buffer);
}

static bool search(uint64_t id, uint64_t address, struct journal_buffer *record) REQUIRES(main_lock)
{
    uint64_t count = journal_count(SECTION_FREES), capacity = journal->sections[SECTION_FREES].capacity;
    for (uint64_t back = 1; back <= count && back <= capacity; back++) {
        const struct journal_buffer *freed = journal_ring_record(SECTION_FREES, count - back);
        if (id ? freed->id == id : address - freed->address < freed->size) {
            *record = *freed;
            return true;
        }
    }
    return false;
}

bool records_find_freed(uint64_t id, struct journal_buffer *record)
{
    return search(id, 0, record);
}

bool records_find_freed_at(uint64_t address, struct journal_buffer *record)
{
    return search(0, address, record);
}
