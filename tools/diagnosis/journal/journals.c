#include "tools/diagnosis/journal/journals.h"

#include <string.h>

#include "interpose/shared/options/suppression.h"
#include "tools/diagnosis/journal/confirmable.h"
#include "tools/diagnosis/journal/coverage.h"
#include "tools/diagnosis/journal/drjit.h"
#include "tools/diagnosis/journal/dumps.h"
#include "tools/diagnosis/journal/fate.h"
#include "tools/diagnosis/journal/ranks.h"
#include "tools/diagnosis/journal/unused.h"
#include "tools/readers/journal/writer.h"
#include "tools/readers/mapping.h"

enum {
    MOST_AT_WORK_NOTED = 3,
    MOST_EVIDENCE = 1024
};

struct journals {
    struct report *report;
    enum journals_purpose purpose;
    struct dumps dumps;
    struct ranks ranks;
    struct unused unused;
    uint32_t alignment;
    size_t suppressed, at_work;
};

struct journals *journals_begin(struct report *report, enum journals_purpose purpose)
{
    struct journals *journals = arena_alloc(&report->arena, sizeof *journals);
    journals->report = report;
    journals->purpose = purpose;
    return journals;
}

const char *journals_read_dump(struct journals *journals, int descriptor, const char *path)
{
    return dumps_add(&journals->dumps, &journals->report->arena, descriptor, path);
}

static bool is_listed(struct journals *journals, const struct journal *journal, const char *line)
{
    char *rest = (char *)journal_get_text(journal, line ? journal->header.suppressions : 0);
    struct suppression own, listed;
    if (!rest || suppression_parse(arena_copy(journal->arena, line), &own) != SUPPRESSION_FOUND)
        return false;
    while (rest)
        if (suppression_parse(strsep(&rest, "\n"), &listed) == SUPPRESSION_FOUND &&
            strcmp(listed.kind, own.kind) == 0 && strcmp(listed.place, own.place) == 0) {
            unused_strike(&journals->unused, &listed);
            return true;
        }
    return false;
}

/* A fault that its suppression was meant to prevent still ended the job, so it is not hidden. */
static bool is_suppressed(struct journals *journals, const struct journal *journal,
                          const struct finding *finding, bool fatal)
{
    if (fatal && (finding->kind == KIND_OUT_OF_BOUNDS || finding->kind == KIND_USE_AFTER_FREE))
        return false;
    return is_listed(journals, journal, finding->suppress) ||
           is_listed(journals, journal, finding->suppress_too);
}

/* NCCL looks up all its kernels, those for other GPUs too. A library that asks again has gone on. */
static bool was_probe(const struct journal_evidence *evidence)
{
    return evidence->kind == EVIDENCE_REFUSED && evidence->refusal == REFUSAL_NO_IMAGE && !evidence->kept &&
           evidence->flags & EVIDENCE_FROM_VENDOR && evidence->count > 1;
}

static bool is_wanted(const struct journals *journals, const struct diagnosis_context *diagnosis,
                      const struct journal_evidence *evidence)
{
    if (was_probe(evidence))
        return false;
    if (journals->purpose == JOURNALS_LIVE)
        return evidence->flags & EVIDENCE_SHOWING;
    return !(evidence->flags & EVIDENCE_DISMISSED) &&
           !((evidence->flags & EVIDENCE_HELD) && diagnosis->alive);
}

static void diagnose_one(struct journals *journals, struct diagnosis_context *diagnosis,
                         const struct journal_evidence *evidence)
{
    static void (*const diagnosers[])(struct diagnosis_context *, const struct journal_evidence *) = {
        [EVIDENCE_FAULT] = fault_diagnose,     [EVIDENCE_DAMAGE] = damage_diagnose,
        [EVIDENCE_BAD_COPY] = misuse_bad_copy, [EVIDENCE_BAD_FREE] = misuse_bad_free,
        [EVIDENCE_REFUSED] = refusal_diagnose, [EVIDENCE_LEAK] = misuse_leak,
        [EVIDENCE_HANG] = hang_diagnose,       [EVIDENCE_CHANGED_SOURCE] = misuse_changed_source,
    };
    struct report *report = journals->report;
    size_t before = report->findings.count;
    uint32_t kind = evidence ? evidence->kind : EVIDENCE_HANG;
    if (kind >= sizeof diagnosers / sizeof *diagnosers) {
        coverage_note(report, "The journal holds evidence of a kind that this version does not know.");
        report->partial = true;
        return;
    }
    diagnosers[kind](diagnosis, evidence);
    size_t end = report->findings.count;
    report->findings.count = before;
    for (size_t i = before; i < end; i++) {
        struct finding *finding = report->findings.items[i];
        drjit_advise(diagnosis, finding);
        confirmable_suggest(diagnosis, finding);
        finding->shown =
            journals->purpose == JOURNALS_RUN_ENDED && evidence && (evidence->flags & EVIDENCE_SHOWN);
        if (is_suppressed(journals, diagnosis->journal, finding, kind == EVIDENCE_FAULT))
            journals->suppressed++;
        else
            report->findings.items[report->findings.count++] = finding;
    }
}

/* Returns whether a fault or a hang is on record. At most one of each is diagnosed. */
static bool diagnose_evidence(struct journals *journals, struct diagnosis_context *diagnosis, bool has_file)
{
    size_t faults = 0, hangs = 0;
    struct journal_evidence evidence;
    for (uint64_t id = 1;
         id <= MOST_EVIDENCE && JOURNAL_GET(diagnosis->journal, SECTION_EVIDENCE, id, &evidence); id++) {
        journals->report->has_version_elsewhere |=
            *diagnosis->journal->header.run || evidence.flags & EVIDENCE_SHOWN;
        if (!is_wanted(journals, diagnosis, &evidence) || (evidence.kind == EVIDENCE_FAULT && faults++) ||
            (evidence.kind == EVIDENCE_HANG && hangs++))
            continue;
        if (evidence.kind == EVIDENCE_FAULT && has_file)
            dumps_join(&journals->dumps, diagnosis);
        diagnose_one(journals, diagnosis, &evidence);
    }
    return faults || hangs;
}

/* A job that succeeds may kill its workers, so their unfinished work is no sign of a hang. */
static bool may_be_stuck(const struct journals *journals, const struct diagnosis_context *diagnosis)
{
    const struct journal_header *header = &diagnosis->journal->header;
    if (job_end_is_success(journals->report->job) ||
        (header->state == JOURNAL_EXITED && header->exit_status == 0))
        return false;
    return journals->purpose == JOURNALS_AFTERWARDS ||
           (journals->purpose == JOURNALS_RUN_ENDED && !diagnosis->alive);
}

/* A process that was only busy gets notes instead of a finding, and only the first few such processes do. */
static void diagnose_unfinished(struct journals *journals, struct diagnosis_context *diagnosis)
{
    text_list *notes = &journals->report->notes;
    size_t before = notes->count;
    diagnose_one(journals, diagnosis, NULL);
    if (notes->count > before && ++journals->at_work > MOST_AT_WORK_NOTED)
        notes->count = before;
}

void journals_diagnose(struct journals *journals, const struct journal *journal, const char *path)
{
    struct report *report = journals->report;
    struct diagnosis_context diagnosis = {
        report, &report->arena, journal, .path = arena_copy(&report->arena, path ? path : "<stdin>"),
        .alive = path && writer_is_alive(journal) && !fate_has_ended(journal)};
    diagnosis.symbols = symbols_begin(journal, path && writer_is_from_here(journal),
                                      journals->purpose == JOURNALS_AFTERWARDS ? NULL : path);
    size_t first = report->findings.count;
    coverage_add(report, journal);
    if (journals->purpose == JOURNALS_RUN_ENDED) /* only then are all the job's journals at hand */
        unused_add(&journals->unused, journal);
    if (journal->header.alignment > journals->alignment)
        journals->alignment = journal->header.alignment;
    if (!diagnose_evidence(journals, &diagnosis, path != NULL) && may_be_stuck(journals, &diagnosis))
        diagnose_unfinished(journals, &diagnosis);
    ranks_add(&journals->ranks, &diagnosis, first);
    const char *lost = fate_of_lost_worker(&diagnosis);
    if (lost)
        *LIST_ADD(&report->arena, &report->lost_workers) = lost;
    symbols_end(diagnosis.symbols);
    bool too_much = !journal_spend(journal, 0);
    if (journal->partial || too_much)
        finding_add_line(
            report, &report->notes, "%s %s; what is missing from it is missing here", diagnosis.path,
            too_much ? "refers to more than a journal can hold, so reading stopped" : "is cut or damaged");
    report->partial |= journal->partial || too_much;
}

const char *journals_read(struct journals *journals, int descriptor, const char *path)
{
    struct span file;
    struct journal journal;
    const char *failure = mapping_open(descriptor, &file);
    if (!failure)
        failure = file.size > JOURNAL_SIZE_LIMIT
                      ? "a journal may be at most 1 GiB"
                      : journal_parse(&journals->report->arena, file.bytes, file.size, &journal);
    if (!failure)
        journals_diagnose(journals, &journal, path);
    mapping_close(file);
    return failure;
}

void journals_finish(struct journals *journals)
{
    struct report *report = journals->report;
    dumps_finish(&journals->dumps, report);
    ranks_finish(&journals->ranks, report);
    if (journals->at_work > MOST_AT_WORK_NOTED)
        finding_add_line(report, &report->notes, "%s had unfinished work too.",
                         text_count(&report->arena, journals->at_work - MOST_AT_WORK_NOTED, "other process",
                                    "other processes"));
    coverage_note_slack(report, journals->alignment);
    if (journals->suppressed)
        finding_add_line(report, &report->notes, "%s suppressed.",
                         text_count(&report->arena, journals->suppressed, "finding was", "findings were"));
    unused_finish(&journals->unused, report);
}
