#include "tools/replay/launch/candidate.h"

#include <string.h>

#include "interpose/shared/saved_inputs.h"
#include "tools/diagnosis/journal/buffers.h"
#include "tools/diagnosis/journal/confirmable.h"
#include "tools/diagnosis/journal/snapshot.h"
#include "tools/readers/journal/writer.h"
#include "tools/readers/mapping.h"

enum {
    MOST_CANDIDATES = 8,
    LONGEST_PATTERN = 200,
    MOST_EVIDENCE = 1024
};

const char *candidate_refuse_kind(const struct finding *finding)
{
    if (!confirmable_kind(finding->kind))
        return "a replay of one launch can show only an out-of-bounds access, an illegal address, a "
               "misaligned access or an illegal instruction";
    return finding->call ? "it is the fault of a copy or memset, whose range the report gives exactly" : NULL;
}

static void add_buffer(const struct diagnosis_context *diagnosis, const struct work *work,
                       struct launch *launch, const struct journal_buffer *buffer)
{
    LIST_EACH (known, &launch->buffers)
        if (known->address == buffer->address)
            return;
    if (launch->buffers.count <= LAUNCH_MOST_BUFFERS)
        *LIST_ADD(diagnosis->arena, &launch->buffers) =
            (struct launch_buffer){buffer->address, buffer->size, .site = buffer->site,
                                   .known = buffers_facts(diagnosis, buffer, work)};
}

static void add_trailer_buffers(const struct diagnosis_context *diagnosis, const struct work *work,
                                struct launch *launch)
{
    const char *key = arena_printf(diagnosis->arena, "buffers %" PRIu64, work->launch.number);
    LIST_EACH (entry, &diagnosis->journal->trailer) {
        if (!journal_trailer_is(entry, key))
            continue;
        struct journal_buffer buffer;
        for (size_t at = 0; at + sizeof buffer <= entry->value_size; at += sizeof buffer) {
            memcpy(&buffer, entry->value + at, sizeof buffer);
            if (work_references(work, &buffer) && !work_own_buffer(work, &buffer))
                add_buffer(diagnosis, work, launch, &buffer);
        }
    }
}

static void add_saved_inputs(const struct diagnosis_context *diagnosis, const struct heap_snapshot *snapshot,
                             const struct work *work, struct launch *launch)
{
    struct span file;
    struct saved_input entry;
    const char *path =
        arena_printf(diagnosis->arena, "%s" SAVED_INPUTS_SUFFIX, diagnosis->path, snapshot->number);
    if (work->self.flags & LAUNCH_NODE)
        path = arena_printf(diagnosis->arena, "%s" SAVED_INPUTS_NODE_SUFFIX, path, work->self.number);
    if (mapping_open_path(path, true, &file))
        return;
    size_t at = SAVED_INPUTS_MAGIC_SIZE;
    bool known = file.size >= at && memcmp(file.bytes, SAVED_INPUTS_MAGIC, at) == 0;
    for (int i = 0; known && i < SAVED_INPUTS_MOST_BUFFERS && file.size - at >= sizeof entry; i++) {
        memcpy(&entry, file.bytes + at, sizeof entry);
        if (entry.size > file.size - at - sizeof entry)
            break;
        const struct journal_buffer *buffer = snapshot_find(snapshot, entry.address);
        bool same = buffer && buffer->address == entry.address && buffer->size == entry.size;
        add_buffer(
            diagnosis, work, launch,
            same ? buffer
                 : &(struct journal_buffer){entry.address, entry.size, .site = buffer ? buffer->site : 0});
        LIST_EACH (own, &launch->buffers)
            if (own->address == entry.address && own->size == entry.size)
                own->contents = file.bytes + at + sizeof entry;
        at += sizeof entry + entry.size;
    }
    if (!known || at != file.size)
        finding_add_line(diagnosis->report, &diagnosis->report->notes,
                         "%s is cut or damaged; what it lacks was made up.", path);
}

static void gather_buffers(const struct diagnosis_context *diagnosis, const struct journal_evidence *evidence,
                           const struct finding *finding, const struct work *work, struct launch *launch)
{
    struct arena scratch = {0};
    struct heap_snapshot snapshot = snapshot_at(diagnosis, &scratch, work->launch.number, &evidence->buffer);
    for (size_t i = 0; i < work_word_count(work); i++) {
        const struct journal_buffer *buffer = snapshot_argument(&snapshot, work, work_word(work, i));
        if (buffer)
            add_buffer(diagnosis, work, launch, buffer);
    }
    add_trailer_buffers(diagnosis, work, launch);
    add_saved_inputs(diagnosis, &snapshot, work, launch);
    launch->fault = (struct job_fault){finding->kind, -1, 0};
    const struct journal_buffer *overrun =
        finding->kind == KIND_OUT_OF_BOUNDS && finding->distance.known
            ? snapshot_argument(&snapshot, work, (uint64_t)finding->buffer.address.value)
            : NULL;
    if (overrun) {
        add_buffer(diagnosis, work, launch, overrun);
        launch->fault = (struct job_fault){finding->kind, launch_buffer_at(launch, overrun->address),
                                           finding->distance.value};
    }
    arena_release(&scratch);
}

static struct launch read_launch(const struct diagnosis_context *diagnosis, const struct work *work)
{
    const struct journal_launch *self = &work->self;
    struct journal_kernel kernel;
    struct journal_parameter parameter;
    JOURNAL_GET(diagnosis->journal, SECTION_KERNELS, self->what, &kernel);
    const struct trailer_entry *image = builds_image(diagnosis, kernel.image);
    struct launch launch = {work_symbol(diagnosis, work),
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
                         JOURNAL_GET(diagnosis->journal, SECTION_LAYOUTS, kernel.layout + i, &parameter);
         i++)
        *LIST_ADD(diagnosis->arena, &launch.layout) = parameter;
    return launch;
}

static struct replay_candidate read_candidate(struct diagnosis_context *diagnosis,
                                              const struct journal_evidence *evidence,
                                              const struct finding *finding, const struct work *work)
{
    struct replay_candidate candidate = {read_launch(diagnosis, work), .finding = *finding,
                                         .was_blamed = work_is_blamed(work, finding)};
    struct launch *launch = &candidate.launch;
    gather_buffers(diagnosis, evidence, finding, work, launch);
    candidate.refusal = launch_check(diagnosis->arena, launch);
    if (!candidate.was_blamed) {
        candidate.finding.facts = (text_list){0};
        candidate.finding.details.items = NULL;
        candidate.finding.details.count = 0;
        candidate.finding.kernel = (struct kernel_facts){0};
        work_blame(diagnosis, &candidate.finding, work);
    }
    launch->gpu = candidate.finding.process.gpu_model;
    candidate.allocated =
        arena_alloc(diagnosis->arena, (launch->buffers.count + 1) * sizeof *candidate.allocated);
    for (size_t i = 0; i < launch->buffers.count; i++)
        candidate.allocated[i] = describe_site(diagnosis, launch->buffers.items[i].site, false);
    return candidate;
}

/* The order of replay: 0 for the blamed launch, 1 for those that reference the buffer, 2 for the rest, and -1
 * for work that is no candidate. */
static int rank_of(const struct finding *finding, const struct journal_evidence *evidence,
                   const struct work *work)
{
    if (work->self.kind != LAUNCH_KERNEL)
        return -1;
    if (work_is_blamed(work, finding))
        return 0;
    if (!finding->candidates.count || !finding->candidates.items->kernel)
        return -1;
    return evidence->buffer.id && work_references(work, &evidence->buffer) ? 1 : 2;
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

const char *candidate_find(struct report *report, const struct finding *finding,
                           replay_candidate_list *candidates)
{
    struct span file;
    struct journal journal;
    struct journal_evidence evidence;
    if (!finding->source || mapping_open_path(finding->source, true, &file) ||
        journal_parse(&report->arena, file.bytes, file.size, &journal) ||
        !find_evidence(&journal, finding, &evidence))
        return "only a journal's file holds the launch; run the job under cufence run, and give confirm its "
               "journal";
    struct diagnosis_context diagnosis = {report, &report->arena, &journal,
                                          symbols_begin(&journal, writer_is_from_here(&journal), NULL),
                                          .path = finding->source};
    work_list works = work_kept(&diagnosis, &evidence);
    work_list pending = evidence.kind == EVIDENCE_FAULT && journal.header.marks_missing
                            ? work_pending(&diagnosis, true)
                            : (work_list){0};
    LIST_EACH (work, &pending)
        if (!works.count || work->launch.number != works.items->launch.number)
            *LIST_ADD(&report->arena, &works) = *work;
    for (int rank = 0; rank <= 2; rank++)
        LIST_EACH (work, &works)
            if (candidates->count < MOST_CANDIDATES && rank_of(finding, &evidence, work) == rank)
                *LIST_ADD(&report->arena, candidates) = read_candidate(&diagnosis, &evidence, finding, work);
    symbols_end(diagnosis.symbols);
    return candidates->count ? NULL : "the journal ties no kernel launch to it; --mode strict may find one";
}

void candidate_find_saved(struct report *report, const char *path, replay_candidate_list *candidates)
{
    struct span file;
    struct journal journal;
    struct journal_evidence evidence;
    if (mapping_open_path(path, true, &file) ||
        journal_parse(&report->arena, file.bytes, file.size, &journal))
        return;
    struct diagnosis_context diagnosis = {report, &report->arena, &journal,
                                          symbols_begin(&journal, true, NULL), .path = path};
    struct finding blank = {KIND_ILLEGAL_ADDRESS, .process = describe_process(&diagnosis), .source = path,
                            .count = 1};
    for (uint64_t id = 1; id <= MOST_EVIDENCE && JOURNAL_GET(&journal, SECTION_EVIDENCE, id, &evidence);
         id++) {
        work_list works =
            evidence.kind == EVIDENCE_SAVED_INPUTS ? work_kept(&diagnosis, &evidence) : (work_list){0};
        if (works.count && candidates->count < MOST_CANDIDATES)
            *LIST_ADD(&report->arena, candidates) =
                read_candidate(&diagnosis, &evidence, &blank, works.items);
    }
    symbols_end(diagnosis.symbols);
}

const char *candidate_pattern(struct arena *arena, const struct launch *launch)
{
    char *pattern = arena_copy_n(arena, launch->symbol, strnlen(launch->symbol, LONGEST_PATTERN));
    for (char *at = pattern; (at = strpbrk(at, "[\\"));)
        *at = '?';
    return pattern;
}
