#include "interpose/replay/launch_data.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "interpose/base/lock.h"
#include "interpose/journal/file.h"
#include "interpose/journal/journal.h"
#include "interpose/launches/launches.h"
#include "interpose/modules/images.h"

enum {
    MOST_NAMED = 512
};

struct suspect {
    struct journal_launch launch;
    uint64_t number; /* for a node, that of its graph's launch */
    const void *bytes;
    uint32_t image;
};

/* Locked. */
static size_t named_in(enum journal_section_name section, const struct suspect *suspect,
                       struct journal_buffer *named, size_t count)
{
    uint64_t total = journal_count(section), capacity = journal->sections[section].capacity;
    for (uint64_t i = 0; i < total && i < capacity && count < MOST_NAMED; i++) {
        const struct journal_buffer *buffer = section == SECTION_FREES
                                                  ? journal_ring_record(section, i)
                                                  : journal_record(section, (uint32_t)i + 1);
        if (buffer->id && buffer->born <= suspect->number &&
            (!buffer->died || suspect->number < buffer->died) &&
            launches_refers_to(suspect->bytes, suspect->launch.size, buffer))
            named[count++] = *buffer;
    }
    return count;
}

static void save_buffers(const struct suspect *suspect)
{
    char key[32];
    struct journal_buffer *named = malloc(MOST_NAMED * sizeof *named);
    if (!named)
        return;
    lock_take();
    size_t count = named_in(SECTION_FREES, suspect, named, named_in(SECTION_BUFFERS, suspect, named, 0));
    lock_drop();
    snprintf(key, sizeof key, "buffers %" PRIu64, suspect->number);
    file_trailer(key, named, count * sizeof *named);
    free(named);
}

static void read_suspect(uint32_t kept, struct suspect *suspect)
{
    lock_take();
    suspect->launch = *(const struct journal_launch *)journal_record(SECTION_KEPT, kept);
    const struct journal_kernel *kernel =
        suspect->launch.kind == LAUNCH_KERNEL ? journal_record(SECTION_KERNELS, suspect->launch.what) : NULL;
    suspect->number = suspect->launch.flags & LAUNCH_NODE ? suspect->number : suspect->launch.number;
    suspect->bytes =
        suspect->launch.size ? journal_record(SECTION_KEPT_BYTES, (uint32_t)suspect->launch.bytes + 1) : NULL;
    suspect->image = kernel ? kernel->image : 0;
    lock_drop();
}

/* A graph may have more images than the trailer takes, so those of launches that name the buffer go first. */
static void save(const struct journal_evidence *evidence, bool naming)
{
    struct suspect suspect = {0};
    for (uint32_t i = 0; i < evidence->kept_count; i++) {
        read_suspect(evidence->kept + i, &suspect);
        if (!suspect.image ||
            naming != launches_refers_to(suspect.bytes, suspect.launch.size, &evidence->buffer))
            continue;
        images_keep(suspect.image);
        if (evidence->kind == EVIDENCE_DAMAGE)
            save_buffers(&suspect);
    }
}

static bool take_next(struct journal_evidence *evidence)
{
    static uint32_t taken;
    lock_take();
    bool any = taken < journal_count(SECTION_EVIDENCE);
    if (any)
        *evidence = *(const struct journal_evidence *)journal_record(SECTION_EVIDENCE, ++taken);
    lock_drop();
    return any;
}

void launch_data_save(void)
{
    for (struct journal_evidence evidence; take_next(&evidence);)
        if (evidence.kind == EVIDENCE_FAULT || evidence.kind == EVIDENCE_DAMAGE) {
            save(&evidence, true);
            save(&evidence, false);
        }
}
