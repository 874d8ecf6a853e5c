#include "interpose/stacks/site_table.h"

#include <stdatomic.h>
#include <utlist.h>

#include "interpose/base/metadata.h"
#include "interpose/journal/journal.h"

enum {
    /* A collection keeps the sites seen in the newer half of the time since the last one, counted in sites
     * made. So none is collected while a call that got it may still be running. */
    LEAST_BETWEEN_COLLECTIONS = 4096,
    NEWEST_LAUNCHES_KEPT = 1024
};

static struct site *by_key GUARDED_BY(main_lock);
LARGE static struct site *by_index[JOURNAL_MOST_SITES] GUARDED_BY(main_lock);
/* Collected sites: those that had a record, and those that had none. Their memory only ever becomes another
 * site, so a thread that was stopped for very long with a pointer to one gets a wrong line at worst. */
static struct site *vacant GUARDED_BY(main_lock), *vacant_unrecorded GUARDED_BY(main_lock);
static _Atomic uint64_t made, collections;

static struct journal_site *record_of(uint32_t id) REQUIRES(main_lock)
{
    return journal_record(SECTION_SITES, journal_site_index(id) + 1);
}

static struct site *with_id(uint32_t id) REQUIRES(main_lock)
{
    struct site *site = id ? by_index[journal_site_index(id)] : NULL;
    return site && site->id == id ? site : NULL;
}

static void see(struct site *site) REQUIRES(main_lock)
{
    if (site)
        atomic_store_explicit(&site->last_seen, made, memory_order_release);
}

static void see_buffer(const struct journal_buffer *buffer) REQUIRES(main_lock)
{
    see(with_id(buffer->site));
    see(with_id(buffer->free_site));
}

static void see_launch(const struct journal_launch *launch) REQUIRES(main_lock)
{
    see(with_id(launch->site));
    see(with_id(launch->selected_site));
}

/* Of the ring, only the newest launches count, and those that may still be running. */
static void see_launch_ring(void) REQUIRES(main_lock)
{
    uint64_t count = journal_count(SECTION_LAUNCHES);
    for (uint64_t back = 1; back <= count && back <= journal->sections[SECTION_LAUNCHES].capacity; back++) {
        const struct journal_launch *launch = journal_ring_record(SECTION_LAUNCHES, count - back);
        const struct journal_stream *stream = journal_record(SECTION_STREAMS, launch->stream);
        if (back <= NEWEST_LAUNCHES_KEPT || !launch->tick || launch->tick > stream->done)
            see_launch(launch);
    }
}

/* What a report may yet show counts as seen just now. */
static void see_journal(void) REQUIRES(main_lock)
{
    for (uint32_t id = 1; id <= journal_count(SECTION_BUFFERS); id++) {
        const struct journal_buffer *buffer = journal_record(SECTION_BUFFERS, id);
        if (buffer->id)
            see_buffer(buffer);
    }
    for (uint32_t id = 1; id <= journal_count(SECTION_EVIDENCE); id++) {
        const struct journal_evidence *evidence = journal_record(SECTION_EVIDENCE, id);
        see(with_id(evidence->site));
        see(with_id(evidence->refusal == REFUSAL_DESTROYED_STREAM ? (uint32_t)evidence->asked : 0));
        see_buffer(&evidence->buffer);
        see_buffer(&evidence->other);
    }
    for (uint32_t id = 1; id <= journal_count(SECTION_KEPT); id++)
        see_launch(journal_record(SECTION_KEPT, id));
    for (uint32_t id = 1; id <= journal_count(SECTION_KEPT_BUFFERS); id++)
        see_buffer(&((const struct journal_kept_buffer *)journal_record(SECTION_KEPT_BUFFERS, id))->buffer);
    for (uint32_t id = 1; id <= journal_count(SECTION_CONTEXTS); id++)
        see(with_id(((const struct journal_context *)journal_record(SECTION_CONTEXTS, id))->destroyed_site));
    for (uint32_t id = 1; id <= journal_count(SECTION_OVERDUE); id++)
        see_launch(journal_record(SECTION_OVERDUE, id));
    see_launch_ring();
}

static void drop(struct site *site) REQUIRES(main_lock)
{
    HASH_DEL(by_key, site);
    site->python = site->native = NULL;
    if (site->id == JOURNAL_UNRECORDED_SITE) {
        LL_PREPEND2(vacant_unrecorded, site, next_vacant);
        return;
    }
    record_of(site->id)->id = 0;
    by_index[journal_site_index(site->id)] = NULL;
    LL_PREPEND2(vacant, site, next_vacant);
}

static void collect(uint64_t seen_since) REQUIRES(main_lock)
{
    struct site *site, *next;
    collections++;
    see_journal();
    HASH_ITER (hh, by_key, site, next)
        if (site->references || site->last_seen >= seen_since) {
            tree_keep(site->python);
            tree_keep(site->native);
        } else {
            drop(site);
        }
    tree_prune();
}

static void make_room(size_t frames) REQUIRES(main_lock)
{
    static uint64_t made_before GUARDED_BY(main_lock);
    bool has_room = (vacant || journal_count(SECTION_SITES) < JOURNAL_MOST_SITES) && tree_room() >= frames;
    if (has_room || made - made_before < LEAST_BETWEEN_COLLECTIONS)
        return;
    collect(made - (made - made_before) / 2);
    made_before = made;
}

/* Memory for a site, and the id that it is to have; 0 if there is no room. */
static struct site *take_vacant(uint32_t *id) REQUIRES(main_lock)
{
    bool has_record = vacant != NULL;
    struct site **list = has_record ? &vacant : &vacant_unrecorded, *site = *list;
    if (site)
        *list = site->next_vacant;
    else if (!(site = metadata_alloc(sizeof *site)))
        return NULL;
    *id = has_record ? site->id + JOURNAL_MOST_SITES
                     : journal_append(SECTION_SITES, &(struct journal_site){0}, 1);
    return site;
}

struct site *site_table_add(const struct site *facts, const struct frame_list *python,
                            const struct frame_list *native, const char *place, uint32_t origin)
{
    uint32_t id;
    make_room(python->count + native->count);
    struct site *site = take_vacant(&id);
    if (!site)
        return NULL;
    *site = *facts;
    site->id = id ? id : JOURNAL_UNRECORDED_SITE;
    site->python = tree_add(python);
    site->native = tree_add(native);
    made++;
    see(site);
    TABLE_ADD(by_key, site);
    if (!TABLE_HOLDS(site)) /* a collection would prune its stacks without meeting it */
        site->python = site->native = NULL;
    struct journal_site record = {
        tree_id(site->python), tree_id(site->native), journal_string(place), origin, id, 0};
    if (id) {
        by_index[journal_site_index(id)] = site;
        journal_commit(record_of(id), &record, sizeof record);
    }
    if (!id || (python->count && !record.python) || (native->count && !record.native))
        journal_note("The journal had no room for more stacks, so some lines are missing.");
    return site;
}

struct site *site_table_find(uint64_t key)
{
    struct site *site;
    TABLE_FIND(by_key, &key, site);
    see(site);
    return site;
}

uint64_t site_table_era(void)
{
    return collections;
}

OFF_PATH static bool see_if_current(struct site *site, uint64_t era) EXCLUDES(main_lock)
{
    lock_take(&main_lock);
    bool current = era == collections;
    if (current)
        see(site);
    lock_drop(&main_lock);
    return current;
}

/* While no sites are being made, which is nearly always, this takes no lock and writes nothing. */
bool site_table_see(struct site *site, uint64_t era)
{
    return LIKELY(site->last_seen == made) ? era == collections : see_if_current(site, era);
}

void sites_retain(uint32_t id)
{
    struct site *site = with_id(id);
    if (site)
        site->references++;
}

void sites_release(uint32_t id)
{
    struct site *site = with_id(id);
    if (site)
        site->references--;
}

uint32_t sites_place(uint32_t id)
{
    return with_id(id) ? record_of(id)->key : 0;
}

void sites_note_filled(const struct site *site)
{
    if (with_id(site->id))
        record_of(site->id)->fill_key = site->fill_key;
}
