#include "tools/replay/launch/suspect.h"

#include <string.h>

#include "interpose/shared/saved_inputs.h"
#include "tools/diagnosis/journal/offer.h"
#include "tools/diagnosis/journal/scene.h"
#include "tools/readers/mapping.h"

enum {
    MOST_SUSPECTS = 8,
    MOST_EVIDENCE = 1024
};

const char *suspect_refuse_kind(const struct finding *finding)
{
    if (!offer_suits_kind(finding->kind))
        return "a replay of one launch can show only an out-of-bounds access, an illegal address, a "
               "misaligned access or an illegal instruction";
    return finding->call ? "it is the fault of a copy or memset, whose range the report gives exactly" : NULL;
}

static struct maybe detail_of(const struct finding *finding, const char *key)
{
    LIST_EACH (detail, &finding->details)
        if (strcmp(detail->key, key) == 0)
            return KNOWN(detail->number);
    return (struct maybe){0};
}

static bool is_blamed(const struct finding *finding, const struct work *work)
{
    struct maybe launch = detail_of(finding, "launch"), node = detail_of(finding, "node");
    return launch.known && (uint64_t)launch.value == work->launch.number &&
           (!node.known || (uint64_t)node.value == work->self.number);
}

static void add_buffer(struct arena *arena, struct launch *launch, const struct journal_buffer *buffer)
{
    LIST_EACH (known, &launch->buffers)
        if (known->address == buffer->address)
            return;
    if (launch->buffers.count <= LAUNCH_MOST_BUFFERS)
        *LIST_ADD(arena, &launch->buffers) =
            (struct launch_buffer){buffer->address, buffer->size, .site = buffer->site};
}

static void add_saved_buffers(const struct inquiry *inquiry, const struct work *work, struct launch *launch)
{
    const char *key = arena_printf(inquiry->arena, "buffers %" PRIu64, work->launch.number);
    LIST_EACH (entry, &inquiry->journal->trailer) {
        if (entry->key_size != strlen(key) || memcmp(entry->key, key, entry->key_size) != 0)
            continue;
        struct journal_buffer buffer;
        for (size_t at = 0; at + sizeof buffer <= entry->value_size; at += sizeof buffer) {
            memcpy(&buffer, entry->value + at, sizeof buffer);
            if (work_naming(work, &buffer) >= 0)
                add_buffer(inquiry->arena, launch, &buffer);
        }
    }
}

static void add_captured(const struct inquiry *inquiry, const struct scene *scene, struct launch *launch)
{
    struct span file;
    struct saved_input entry;
    if (mapping_open_path(
            arena_printf(inquiry->arena, "%s" SAVED_INPUTS_SUFFIX, inquiry->path, scene->number), true,
            &file))
        return;
    size_t at = SAVED_INPUTS_MAGIC_SIZE;
    bool known = file.size >= at && memcmp(file.bytes, SAVED_INPUTS_MAGIC, at) == 0;
    for (int i = 0; known && i < SAVED_INPUTS_MOST_BUFFERS && file.size - at >= sizeof entry; i++) {
        memcpy(&entry, file.bytes + at, sizeof entry);
        if (entry.size > file.size - at - sizeof entry)
            break;
        const struct journal_buffer *buffer = scene_find(scene, entry.address);
        add_buffer(inquiry->arena, launch,
                   &(struct journal_buffer){entry.address, entry.size, .site = buffer ? buffer->site : 0});
        LIST_EACH (own, &launch->buffers)
            if (own->address == entry.address && own->size == entry.size)
                own->contents = file.bytes + at + sizeof entry;
        at += sizeof entry + entry.size;
    }
    if (!known || at != file.size)
        finding_say(inquiry->report, &inquiry->report->notes,
                    "%s" SAVED_INPUTS_SUFFIX " is cut or damaged; what it lacks was made up.", inquiry->path,
                    scene->number);
}

static void gather_buffers(const struct inquiry *inquiry, const struct journal_evidence *evidence,
                           const struct finding *finding, const struct work *work, struct launch *launch)
{
    struct arena scratch = {0};
    struct scene scene = scene_at(inquiry, &scratch, work->launch.number, &evidence->buffer);
    for (size_t i = 0; i < work_word_count(work); i++) {
        const struct journal_buffer *buffer = scene_find(&scene, work_word(work, i));
        if (buffer)
            add_buffer(inquiry->arena, launch, buffer);
    }
    add_saved_buffers(inquiry, work, launch);
    add_captured(inquiry, &scene, launch);
    launch->symptom = (struct symptom){finding->kind, -1, 0};
    const struct journal_buffer *named = finding->kind == KIND_OUT_OF_BOUNDS && finding->distance.known
                                             ? scene_find(&scene, (uint64_t)finding->buffer.address.value)
                                             : NULL;
    if (named) {
        add_buffer(inquiry->arena, launch, named);
        launch->symptom = (struct symptom){finding->kind, launch_buffer_at(launch, named->address),
                                           finding->distance.value};
    }
    arena_release(&scratch);
}

static struct launch read_launch(const struct inquiry *inquiry, const struct work *work)
{
    const struct journal_launch *self = &work->self;
    struct journal_kernel kernel;
    struct journal_parameter parameter;
    JOURNAL_GET(inquiry->journal, SECTION_KERNELS, self->what, &kernel);
    const struct trailer_entry *image = builds_image(inquiry, kernel.image);
    struct launch launch = {work_symbol(inquiry, work),
                            image ? (const unsigned char *)image->value : NULL,
                            image ? image->value_size : 0,
                            .shared = self->shared,
                            .cooperative = self->flags & LAUNCH_COOPERATIVE,
                            .parameters = work->bytes,
                            .parameter_size = work->bytes ? self->size : 0};
    for (int axis = 0; axis < 3; axis++) {
        launch.grid[axis] = self->grid[axis];
        launch.block[axis] = self->block[axis];
        launch.cluster[axis] = journal_cluster_edge(self->flags, axis);
    }
    for (uint64_t i = 0; kernel.layout && i < kernel.parameter_count && i <= LAUNCH_MOST_PARAMETERS &&
                         JOURNAL_GET(inquiry->journal, SECTION_LAYOUTS, kernel.layout + i, &parameter);
         i++)
        *LIST_ADD(inquiry->arena, &launch.layout) = parameter;
    return launch;
}

static struct suspect read_suspect(struct inquiry *inquiry, const struct journal_evidence *evidence,
                                   const struct finding *finding, const struct work *work)
{
    struct suspect suspect = {read_launch(inquiry, work), .finding = *finding,
                              .is_node = work->self.flags & LAUNCH_NODE};
    struct launch *launch = &suspect.launch;
    gather_buffers(inquiry, evidence, finding, work, launch);
    suspect.refusal = launch_check(inquiry->arena, launch);
    if (!is_blamed(finding, work)) {
        suspect.finding.facts = (text_list){0};
        suspect.finding.details.items = NULL;
        suspect.finding.details.count = 0;
        suspect.finding.kernel = (struct kernel_facts){0};
        work_blame(inquiry, &suspect.finding, work);
    }
    launch->gpu = suspect.finding.process.gpu_model;
    suspect.allocated = arena_alloc(inquiry->arena, (launch->buffers.count + 1) * sizeof *suspect.allocated);
    for (size_t i = 0; i < launch->buffers.count; i++)
        suspect.allocated[i] = describe_site(inquiry, launch->buffers.items[i].site, false);
    return suspect;
}

/* The blamed launch first, then those that name the buffer, then the rest. */
static int rank_of(const struct finding *finding, const struct journal_evidence *evidence,
                   const struct work *work)
{
    if (work->self.kind != LAUNCH_KERNEL)
        return -1;
    if (is_blamed(finding, work))
        return 0;
    if (!finding->candidates.count || !finding->candidates.items->kernel)
        return -1;
    return evidence->buffer.id && work_naming(work, &evidence->buffer) >= 0 ? 1 : 2;
}

static bool find_evidence(const struct journal *journal, const struct finding *finding,
                          struct journal_evidence *evidence)
{
    for (uint64_t id = 1; id <= MOST_EVIDENCE && JOURNAL_GET(journal, SECTION_EVIDENCE, id, evidence); id++)
        if (evidence->time == finding->time &&
            (evidence->kind == EVIDENCE_FAULT || evidence->kind == EVIDENCE_DAMAGE))
            return true;
    return false;
}

const char *suspect_find(struct report *report, const struct finding *finding, suspect_list *suspects)
{
    struct span file;
    struct journal journal;
    struct journal_evidence evidence;
    if (!finding->source || mapping_open_path(finding->source, true, &file) ||
        journal_parse(&report->arena, file.bytes, file.size, &journal) ||
        !find_evidence(&journal, finding, &evidence))
        return "only a journal's file holds the launch; run the job under cufence run, and give confirm its "
               "journal";
    struct inquiry inquiry = {report, &report->arena, &journal, symbols_begin(&journal, false, NULL),
                              .path = finding->source};
    work_list works = work_kept(&inquiry, &evidence);
    work_list pending = evidence.kind == EVIDENCE_FAULT && journal.header.marks_missing
                            ? work_pending(&inquiry, true)
                            : (work_list){0};
    LIST_EACH (work, &pending)
        if (!works.count || work->launch.number != works.items->launch.number)
            *LIST_ADD(&report->arena, &works) = *work;
    for (int rank = 0; rank <= 2; rank++)
        LIST_EACH (work, &works)
            if (suspects->count < MOST_SUSPECTS && rank_of(finding, &evidence, work) == rank)
                *LIST_ADD(&report->arena, suspects) = read_suspect(&inquiry, &evidence, finding, work);
    symbols_end(inquiry.symbols);
    return suspects->count ? NULL : "the journal ties no kernel launch to it; --mode strict may find one";
}
