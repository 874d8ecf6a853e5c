#include "interpose/journal/journal.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "interpose/base/arch/arch.h"
#include "interpose/base/lock.h"
#include "interpose/base/metadata.h"
#include "interpose/base/numbers.h"
#include "interpose/base/settings.h"
#include "interpose/base/time.h"
#include "interpose/journal/file.h"
#include "interpose/shared/hash.h"

enum {
    LONGEST_STRING = 1 << 20,
    GROWTH = 16,
    SMALL_SECTION = 256 << 10,
    POPULATE_WRITE = 23, /* an advice that came with Linux 5.14 */
    WIPE_ON_FORK = 18    /* and one of 4.14 */
};

struct journal_header *journal;
static char *histories[SECTION_COUNT];
static const struct journal_section largest[SECTION_COUNT] = {
#define X(enumerator, record, most, ring) {.record_size = sizeof(record), .capacity = (most)},
    JOURNAL_SECTIONS(X)
#undef X
};
/* A large table starts small, and moves when that is full: to a part of the file that takes no room till
 * then. */
static uint64_t grown_offsets[SECTION_COUNT];

static struct interned {
    uint32_t string;
    UT_hash_handle hh;
} * interned GUARDED_BY(main_lock);

static int32_t first_number(const char *const *variables)
{
    for (; *variables; variables++) {
        const char *text = getenv(*variables);
        char *end = NULL;
        long number = text ? strtol(text, &end, 10) : -1;
        if (number >= 0 && number <= INT32_MAX && end != text && !*end)
            return (int32_t)number;
    }
    return -1;
}

/* Returns the size of the part that is used from the start. */
static uint64_t lay_out(struct journal_header *header)
{
    static const bool is_ring[] = {
#define X(enumerator, record, most, ring) ring,
        JOURNAL_SECTIONS(X)
#undef X
    };
    uint64_t end = ARCH_PAGE;
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        struct journal_section *section = &header->sections[i];
        *section = largest[i];
        section->offset = end;
        /* Evidence is written in place, and pointers to it are held. */
        if (!is_ring[i] && i != SECTION_EVIDENCE && journal_section_size(section) > SMALL_SECTION)
            section->capacity /= GROWTH;
        end += (journal_section_size(section) + ARCH_PAGE - 1) / ARCH_PAGE * ARCH_PAGE;
    }
    header->size = end = file_whole_pieces(end);
    for (size_t i = 0; i < SECTION_COUNT; i++)
        if (header->sections[i].capacity < largest[i].capacity) {
            grown_offsets[i] = header->size;
            header->size += file_whole_pieces(journal_section_size(&largest[i]));
        }
    header->sections[SECTION_STRINGS].count = 1; /* string 0 is empty */
    return end;
}

/* A child has no use for it, and sharing it with one would cost the job a fault for each page. */
static bool make_history(const struct journal_header *header, enum journal_section_name section)
{
    size_t size = JOURNAL_HISTORY_FACTOR * journal_section_size(&header->sections[section]);
    void *history = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (history == MAP_FAILED)
        return false;
    madvise(history, size, WIPE_ON_FORK);
    madvise(history, size, MADV_HUGEPAGE);
    histories[section] = history;
    return true;
}

bool journal_open(uint32_t driver_version)
{
    /* torchrun comes first: under Slurm or MPI it numbers the workers of one task. */
    static const char *const ranks[] = {"RANK",      "OMPI_COMM_WORLD_RANK", "PMI_RANK",
                                        "PMIX_RANK", "SLURM_PROCID",         NULL};
    static const char *const sizes[] = {"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_NTASKS",
                                        NULL};
    const char *run = getenv(OPTIONS_RUN_VARIABLE);
    char host[256] = "", folder[PATH_MAX];
    struct journal_header header = {
        .version = JOURNAL_VERSION,
        .header_size = sizeof header,
        .pid = getpid(),
        .rank = first_number(ranks),
        .world_size = first_number(sizes),
        .driver_version = driver_version,
        .start_time = time_wall(),
        .mode = settings()->mode,
        .guard = settings()->guard,
        .pattern = JOURNAL_PATTERN,
        .filled_with_nans = options_fill(settings()) == FILL_NAN,
    };
    memcpy(header.magic, JOURNAL_MAGIC, sizeof header.magic);
    snprintf(header.run, sizeof header.run, "%s", run ? run : "");
    header.heartbeat = header.start_time;
    gethostname(host, sizeof host - 1);
    uint64_t usable = lay_out(&header);

    if (!make_history(&header, SECTION_LAUNCHES) || !make_history(&header, SECTION_LAUNCH_BYTES))
        return false;
    struct journal_header *mapped = file_create(&header, usable, host);
    if (!mapped)
        return false;
    lock_take(&main_lock);
    journal = mapped;
    journal->host = journal_string(host);
    journal->program = journal_string(program_invocation_short_name);
    journal->folder = journal_string(getcwd(folder, sizeof folder));
    journal->visible_devices = journal_string(getenv("CUDA_VISIBLE_DEVICES"));
    journal->writer = journal_string(CUFENCE_VERSION);
    lock_drop(&main_lock);
    return true;
}

static void *at_index(enum journal_section_name section, uint64_t index) REQUIRES(main_lock)
{
    return (char *)journal + journal->sections[section].offset + index * largest[section].record_size;
}

void *journal_record(enum journal_section_name section, uint32_t id)
{
    return id ? at_index(section, id - 1) : NULL;
}

uint64_t journal_ring_capacity(enum journal_section_name section)
{
    return largest[section].capacity;
}

void *journal_ring_record(enum journal_section_name section, uint64_t n)
{
    return at_index(section, n % largest[section].capacity);
}

void *journal_history_record(enum journal_section_name section, uint64_t n)
{
    return histories[section] +
           n % (JOURNAL_HISTORY_FACTOR * journal_ring_capacity(section)) * largest[section].record_size;
}

uint64_t journal_count(enum journal_section_name section)
{
    return journal->sections[section].count;
}

void journal_set_count(enum journal_section_name section, uint64_t count)
{
    __atomic_store_n(&journal->sections[section].count, count, __ATOMIC_RELEASE);
}

uint64_t journal_room(enum journal_section_name section)
{
    return largest[section].capacity - journal_count(section);
}

/* The old records stay readable where they were. A kill between the two stores finds either copy whole. */
RARE static bool grow(enum journal_section_name name) REQUIRES(main_lock)
{
    struct journal_section *section = &journal->sections[name];
    if (!file_allocate(grown_offsets[name], journal_section_size(&largest[name])))
        return false;
    memcpy((char *)journal + grown_offsets[name], at_index(name, 0), journal_section_size(section));
    __atomic_store_n(&section->offset, grown_offsets[name], __ATOMIC_RELEASE);
    __atomic_store_n(&section->capacity, largest[name].capacity, __ATOMIC_RELEASE);
    return true;
}

OFF_PATH uint32_t journal_append(enum journal_section_name section, const void *records, size_t count)
{
    uint64_t used = journal_count(section);
    if (count > journal_room(section) ||
        (count > journal->sections[section].capacity - used && !grow(section)))
        return 0;
    memcpy(at_index(section, used), records, count * journal->sections[section].record_size);
    journal_set_count(section, used + count);
    return (uint32_t)used + 1;
}

void journal_commit(void *to, const void *record, size_t size)
{
    size_t body = size - sizeof(uint64_t);
    uint64_t *last = (uint64_t *)((char *)to + body);
    __atomic_store_n(last, 0, __ATOMIC_RELAXED);
    atomic_signal_fence(memory_order_seq_cst);
    memcpy(to, record, body);
    __atomic_store_n(last, *(const uint64_t *)((const char *)record + body), __ATOMIC_RELEASE);
}

static void touch(char *ring, uint64_t size, uint64_t written, uint64_t ahead)
{
    uint64_t start = written % size / ARCH_PAGE * ARCH_PAGE;
    if (ring && ahead)
        madvise(ring + start, ahead < size - start ? ahead : size - start, POPULATE_WRITE);
}

/* It reads only the rings' places, which never change, and their counts, as hints. */
void journal_touch_ahead(void) THREAD_SAFETY(no_thread_safety_analysis)
{
    enum {
        MOST_AHEAD = 4 << 20,
        LEAD = 4
    };
    static const enum journal_section_name rings[] = {SECTION_FREES, SECTION_LAUNCHES, SECTION_LAUNCH_BYTES};
    static uint64_t written_before[SECTION_COUNT];
    for (size_t i = 0; i < sizeof rings / sizeof *rings; i++) {
        const struct journal_section *ring = &journal->sections[rings[i]];
        uint64_t written = __atomic_load_n(&ring->count, __ATOMIC_RELAXED) * ring->record_size,
                 ahead = LEAD * (written - written_before[rings[i]]);
        written_before[rings[i]] = written;
        ahead = ahead < MOST_AHEAD ? ahead : MOST_AHEAD;
        touch((char *)journal + ring->offset, journal_section_size(ring), written, ahead);
        uint64_t lag = rings[i] == SECTION_LAUNCHES ? journal_section_size(ring) : 0; /* of its history */
        if (written + ahead > lag)
            touch(histories[rings[i]], JOURNAL_HISTORY_FACTOR * journal_section_size(ring),
                  less(written, lag), ahead);
    }
}

const char *journal_text(uint32_t string)
{
    return at_index(SECTION_STRINGS, string);
}

uint32_t journal_string(const char *text)
{
    size_t length = text ? strlen(text) : 0;
    struct interned *entry;
    if (!length || length > LONGEST_STRING)
        return 0;
    HASH_FIND(hh, interned, text, length, entry);
    if (entry)
        return entry->string;
    uint32_t id = journal_append(SECTION_STRINGS, text, length + 1);
    if (!id)
        return 0;
    entry = metadata_alloc(sizeof *entry);
    if (entry) {
        entry->string = id - 1;
        HASH_ADD_KEYPTR(hh, interned, journal_text(entry->string), length, entry);
        if (!TABLE_HOLDS(entry))
            metadata_free(entry, sizeof *entry);
    }
    return id - 1;
}

uint32_t journal_literal(const char *text)
{
    enum {
        RECENT_BITS = 6
    };
    static struct literal {
        const char *text;
        uint32_t string;
    } recent[1 << RECENT_BITS];
    struct literal *entry = &recent[hash_index((uintptr_t)text, RECENT_BITS)];
    if (UNLIKELY(entry->text != text))
        *entry = (struct literal){text, journal_string(text)};
    return entry->string;
}

void journal_list_once(enum journal_section_name section, const char *text)
{
    uint32_t string = journal_string(text);
    for (uint32_t id = 1; id <= journal_count(section); id++)
        if (*(uint32_t *)journal_record(section, id) == string)
            return;
    journal_append(section, &string, 1);
}

RARE void journal_note(const char *text)
{
    journal_list_once(SECTION_NOTES, text);
}

RARE void journal_note_routine(const char *text)
{
    lock_take(&main_lock);
    journal_note(text);
    for (uint32_t id = 1; id <= journal_count(SECTION_NOTES); id++)
        if (*(uint32_t *)journal_record(SECTION_NOTES, id) == journal_string(text))
            journal->routine_notes |= UINT64_C(1) << (id - 1);
    lock_drop(&main_lock);
}

RARE void journal_note_unlocked(const char *text)
{
    lock_take(&main_lock);
    journal_note(text);
    lock_drop(&main_lock);
}
