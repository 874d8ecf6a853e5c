#include "interpose/replay/launch_data.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "interpose/base/lock.h"
#include "interpose/journal/file.h"
#include "interpose/journal/journal.h"
#include "interpose/launches/launches.h"
#include "interpose/modules/images.h"
#include "interpose/stacks/sites.h"

enum {
    MOST_BUFFERS = 512
};

struct kept_launch {
    struct journal_launch launch;
    uint64_t number; /* for a node, that of its graph's launch */
    const void *bytes;
    uint32_t image;
};

static size_t given_in(enum journal_section_name section, const struct kept_launch *kept,
                       struct journal_buffer *given, size_t count) REQUIRES(main_lock)
{
    uint64_t total = journal_count(section), capacity = journal->sections[section].capacity;
    for (uint64_t i = 0; i < total && i < capacity && count < MOST_BUFFERS; i++) {
        const struct journal_buffer *buffer = section == SECTION_FREES
                                                  ? journal_ring_record(section, i)
                                                  : journal_record(section, (uint32_t)i + 1);
        if (buffer->id && buffer->born <= kept->number && (!buffer->died || kept->number < buffer->died) &&
            launches_refers_to(kept->bytes, kept->launch.size, buffer))
            given[count++] = *buffer;
    }
    return count;
}

static void save_buffers(const struct kept_launch *kept) EXCLUDES(main_lock)
{
    char key[32];
    struct journal_buffer *given = malloc(MOST_BUFFERS * sizeof *given);
    if (!given)
        return;
    lock_take(&main_lock);
    size_t count = given_in(SECTION_FREES, kept, given, given_in(SECTION_BUFFERS, kept, given, 0));
    for (size_t i = 0; i < count; i++)
        sites_retain(given[i].site);
    lock_drop(&main_lock);
    snprintf(key, sizeof key, "buffers %" PRIu64, kept->number);
    file_trailer(key, given, count * sizeof *given);
    free(given);
}

static void read_kept(uint32_t id, struct kept_launch *kept) EXCLUDES(main_lock)
{
    lock_take(&main_lock);
    kept->launch = *(const struct journal_launch *)journal_record(SECTION_KEPT, id);
    const struct journal_kernel *kernel =
        kept->launch.kind == LAUNCH_KERNEL ? journal_record(SECTION_KERNELS, kept->launch.what) : NULL;
    kept->number = kept->launch.flags & LAUNCH_NODE ? kept->number : kept->launch.number;
    kept->bytes =
        kept->launch.size ? journal_record(SECTION_KEPT_BYTES, (uint32_t)kept->launch.bytes + 1) : NULL;
    kept->image = kernel ? kernel->image : 0;
    lock_drop(&main_lock);
}

/* A graph may have more images than the trailer takes, so those of launches that were given the buffer go
 * first. */
static void save(const struct journal_evidence *evidence, bool given_the_buffer)
{
    struct kept_launch kept = {0};
    for (uint32_t i = 0; i < evidence->kept_count; i++) {
        read_kept(evidence->kept + i, &kept);
        if (!kept.image ||
            given_the_buffer != launches_refers_to(kept.bytes, kept.launch.size, &evidence->buffer))
            continue;
        images_keep(kept.image);
        if (evidence->kind != EVIDENCE_FAULT)
            save_buffers(&kept);
    }
}

static bool take_next(struct journal_evidence *evidence) EXCLUDES(main_lock)
{
    static uint32_t taken GUARDED_BY(main_lock);
    lock_take(&main_lock);
    bool any = taken < journal_count(SECTION_EVIDENCE);
    if (any)
        *evidence = *(const struct journal_evidence *)journal_record(SECTION_EVIDENCE, ++taken);
    lock_drop(&main_lock);
    return any;
}

void launch_data_save(void)
{
    for (struct journal_evidence evidence; take_next(&evidence);)
        if (evidence.kind == EVIDENCE_FAULT || evidence.kind == EVIDENCE_DAMAGE ||
            evidence.kind == EVIDENCE_SAVED_INPUTS) {
            save(&evidence, true);
            save(&evidence, false);
        }
}
