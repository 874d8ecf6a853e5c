#include "interpose/faults/evidence.h"

#include <string.h>

#include "interpose/base/time.h"
#include "interpose/journal/journal.h"

enum {
    CAPACITY = 1024
};

LARGE static uint64_t keys[CAPACITY] GUARDED_BY(main_lock);

struct journal_evidence *evidence_at(uint32_t id)
{
    return journal_record(SECTION_EVIDENCE, id);
}

uint32_t evidence_count(void)
{
    return (uint32_t)journal_count(SECTION_EVIDENCE);
}

struct journal_evidence *evidence_begin(uint64_t key, struct journal_evidence evidence)
{
    uint32_t count = evidence_count();
    for (uint32_t id = 1; id <= count; id++)
        if (keys[id - 1] == key && evidence_at(id)->kind == evidence.kind) {
            struct journal_evidence *earlier = evidence_at(id);
            earlier->count++;
            earlier->length += evidence.kind == EVIDENCE_LEAK ? evidence.length : 0;
            earlier->launches = journal->launches;
            earlier->flags &= ~(uint32_t)EVIDENCE_DISMISSED | evidence.flags;
            return NULL;
        }
    /* The last place is kept for a fault. */
    if (count >= CAPACITY - (evidence.kind != EVIDENCE_FAULT)) {
        journal_note("The journal had no room for more findings.");
        return NULL;
    }
    evidence.time = time_wall();
    evidence.launches = journal->launches;
    evidence.count += !evidence.count;
    keys[count] = key;
    return memcpy(evidence_at(count + 1), &evidence, sizeof evidence);
}

void evidence_commit(void)
{
    journal_set_count(SECTION_EVIDENCE, evidence_count() + 1);
}

bool evidence_stands(void)
{
    for (uint32_t id = 1; id <= evidence_count(); id++)
        if (!(evidence_at(id)->flags & EVIDENCE_DISMISSED))
            return true;
    return false;
}
