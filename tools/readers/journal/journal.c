#include "tools/readers/journal/journal.h"

#include <stddef.h>
#include <string.h>

enum {
    MOST_TRAILER_ENTRIES = 16384,
    LONGEST_TEXT = 1 << 20,
    MOST_PARAMETER_BYTES = 32768,
    MOST_GROWTH = 16,
    /* The first release's header ended with `run`. */
    FIRST_HEADER_SIZE = offsetof(struct journal_header, run) + sizeof((struct journal_header *)0)->run,
    ALLOWANCE = 1 << 25,
    COST_OF_KEEPING = 32 /* a record that the reader is going to hold in memory */
};

static const struct {
    uint32_t capacity;
    bool ring;
} declared[] = {
#define X(enumerator, record, capacity, ring) {capacity, ring},
    JOURNAL_SECTIONS(X)
#undef X
};

bool journal_is_journal(const void *start, size_t size)
{
    return size &&
           memcmp(start, JOURNAL_MAGIC, size < strlen(JOURNAL_MAGIC) ? size : strlen(JOURNAL_MAGIC)) == 0;
}

static void check_section(struct journal *journal, enum journal_section_name name)
{
    struct journal_section *section = &journal->header.sections[name];
    bool of_bytes = name == SECTION_STRINGS || name == SECTION_KEPT_BYTES || name == SECTION_LAUNCH_BYTES ||
                    name == SECTION_OVERDUE_BYTES;
    if (!section->count)
        return;
    if (!section->capacity || !section->record_size || (of_bytes && section->record_size != 1) ||
        section->offset > journal->size ||
        section->capacity > (uint64_t)MOST_GROWTH * declared[name].capacity ||
        (section->count > section->capacity && !declared[name].ring)) {
        *section = (struct journal_section){0};
        journal->partial = true;
        return;
    }
    uint64_t present = (journal->size - section->offset) / section->record_size;
    if (present >= journal_held(journal, name))
        return;
    journal->partial = true;
    if (section->count <= section->capacity)
        section->count = present;
}

static void read_trailer(struct journal *journal)
{
    struct journal_trailer entry;
    for (uint64_t at = journal->header.size;
         at < journal->size && journal->trailer.count < MOST_TRAILER_ENTRIES;) {
        uint64_t left = journal->size - at;
        if (left >= sizeof entry)
            memcpy(&entry, journal->bytes + at, sizeof entry);
        if (left < sizeof entry || entry.magic != JOURNAL_TRAILER_MAGIC ||
            entry.key_size > left - sizeof entry || entry.value_size > left - sizeof entry - entry.key_size) {
            journal->partial = true;
            return;
        }
        const char *key = (const char *)journal->bytes + at + sizeof entry;
        *LIST_ADD(journal->arena, &journal->trailer) =
            (struct trailer_entry){key, key + entry.key_size, entry.key_size, entry.value_size};
        at += sizeof entry + entry.key_size + entry.value_size;
    }
}

const char *journal_parse(struct arena *arena, const void *bytes, size_t size, struct journal *journal)
{
    struct journal_header *header = &journal->header;
    *journal = (struct journal){.bytes = bytes, .size = size, .arena = arena};
    if (!journal_is_journal(bytes, size))
        return "it is not a journal";
    memcpy(header, bytes, size < sizeof *header ? size : sizeof *header);
    if (size >= offsetof(struct journal_header, header_size) && header->version > JOURNAL_VERSION)
        return arena_printf(arena,
                            "it is a journal of format version %u, and cufence " CUFENCE_VERSION
                            " reads up to version %d; use a newer cufence",
                            header->version, JOURNAL_VERSION);
    if (size < FIRST_HEADER_SIZE)
        return "the journal is cut off inside its header";
    if (!header->version || header->header_size < FIRST_HEADER_SIZE || header->size < header->header_size)
        return "the journal's header is damaged";
    if (header->header_size < sizeof *header)
        memset((char *)header + header->header_size, 0, sizeof *header - header->header_size);
    journal->allowance = arena_alloc(arena, sizeof *journal->allowance);
    *journal->allowance = ALLOWANCE;
    header->run[sizeof header->run - 1] = '\0';
    for (int section = 0; section < SECTION_COUNT; section++)
        check_section(journal, section);
    journal->partial |= size < header->size;
    read_trailer(journal);
    return NULL;
}

bool journal_spend(const struct journal *journal, uint64_t words)
{
    *journal->allowance -= words < *journal->allowance ? words : *journal->allowance;
    return *journal->allowance != 0;
}

bool journal_has_allowance_to_spare(const struct journal *journal)
{
    return *journal->allowance > ALLOWANCE / 4 * 3;
}

uint64_t journal_total(const struct journal *journal, enum journal_section_name section)
{
    return journal->header.sections[section].count;
}

uint64_t journal_held(const struct journal *journal, enum journal_section_name section)
{
    const struct journal_section *stored = &journal->header.sections[section];
    return stored->count < stored->capacity ? stored->count : stored->capacity;
}

/* Returns `count` records from record n on, or NULL unless they are all present and contiguous. */
static const unsigned char *locate(const struct journal *journal, enum journal_section_name name, uint64_t n,
                                   uint64_t count)
{
    const struct journal_section *section = &journal->header.sections[name];
    if (n >= section->count || count > section->count - n || section->count - n > section->capacity)
        return NULL;
    uint64_t index = n % section->capacity;
    if (index + count > section->capacity ||
        index + count > (journal->size - section->offset) / section->record_size)
        return NULL;
    return journal->bytes + section->offset + index * section->record_size;
}

bool journal_copy(const struct journal *journal, enum journal_section_name section, uint64_t id, void *record,
                  size_t size)
{
    const unsigned char *found =
        id && journal_spend(journal,
                            section == SECTION_KEPT || section == SECTION_FRAMES ? COST_OF_KEEPING : 1)
            ? locate(journal, section, id - 1, 1)
            : NULL;
    size_t stored = journal->header.sections[section].record_size;
    memset(record, 0, size);
    if (found)
        memcpy(record, found, stored < size ? stored : size);
    return found != NULL;
}

bool journal_get_site(const struct journal *journal, uint32_t id, struct journal_site *site)
{
    if (journal->header.version == 1)
        return JOURNAL_GET(journal, SECTION_SITES, id, site);
    if (id && JOURNAL_GET(journal, SECTION_SITES, journal_site_index(id) + 1, site) && site->id == id)
        return true;
    *site = (struct journal_site){0};
    return false;
}

static size_t get_listed_stack(const struct journal *journal, uint32_t stack, uint32_t *frames, size_t most)
{
    uint32_t length;
    size_t count = 0;
    JOURNAL_GET(journal, SECTION_STACKS, stack, &length);
    while (count < length && count < most &&
           JOURNAL_GET(journal, SECTION_STACKS, stack + count + 1, &frames[count]))
        count++;
    return count;
}

size_t journal_get_stack(const struct journal *journal, uint32_t stack, uint32_t *frames, size_t most)
{
    if (journal->header.version == 1)
        return get_listed_stack(journal, stack, frames, most);
    size_t count = 0;
    for (struct journal_stack node = {.caller = stack};
         count < most && JOURNAL_GET(journal, SECTION_STACKS, node.caller, &node);)
        frames[count++] = node.frame;
    return count;
}

const char *journal_get_text(const struct journal *journal, uint32_t string)
{
    const char *text = string ? (const char *)locate(journal, SECTION_STRINGS, string, 1) : NULL;
    if (!text || !journal_spend(journal, 1))
        return NULL;
    uint64_t left = journal_total(journal, SECTION_STRINGS) - string;
    size_t length = strnlen(text, left < LONGEST_TEXT ? left : LONGEST_TEXT);
    journal_spend(journal, length / 4);
    return arena_copy_n(journal->arena, text, length);
}

const unsigned char *journal_get_bytes(const struct journal *journal, enum journal_section_name section,
                                       const struct journal_launch *launch)
{
    enum journal_section_name bytes = section == SECTION_KEPT      ? SECTION_KEPT_BYTES
                                      : section == SECTION_OVERDUE ? SECTION_OVERDUE_BYTES
                                                                   : SECTION_LAUNCH_BYTES;
    return launch->size && launch->size <= MOST_PARAMETER_BYTES && journal_spend(journal, launch->size / 32)
               ? locate(journal, bytes, launch->bytes, launch->size)
               : NULL;
}

bool journal_trailer_is(const struct trailer_entry *entry, const char *key)
{
    return entry->key_size == strlen(key) && memcmp(entry->key, key, entry->key_size) == 0;
}

const struct trailer_entry *journal_get_trailer(const struct journal *journal, const char *key)
{
    if (!journal_spend(journal, journal->trailer.count / 64))
        return NULL;
    LIST_EACH (entry, &journal->trailer)
        if (journal_trailer_is(entry, key))
            return entry;
    return NULL;
}
