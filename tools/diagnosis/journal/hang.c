/* Diagnoses a job that is stuck, running or killed, from where each of its streams was last seen. */
#include <time.h>

#include "tools/diagnosis/journal/context.h"
#include "tools/diagnosis/journal/fate.h"

#define SECONDS(nanoseconds) ((double)(nanoseconds) / 1e9)

/* In seconds. A shorter stall means that the job was only busy, and gives a note instead of a finding. */
static const double LONG_STALL = 0.5;
enum {
    MOST_STREAMS_NOTED = 4
};

static double stalled_for(const struct diagnosis_context *diagnosis, const struct work *work)
{
    struct journal_stream stream;
    JOURNAL_GET(diagnosis->journal, SECTION_STREAMS, work->launch.stream, &stream);
    uint64_t since = stream.progress > work->launch.time ? stream.progress : work->launch.time,
             until = diagnosis->journal->header.heartbeat;
    return until > since ? SECONDS(until - since) : 0;
}

static const char *last_seen_text(const struct diagnosis_context *diagnosis)
{
    const struct journal_header *header = &diagnosis->journal->header;
    time_t seen = (time_t)(header->heartbeat / 1000000000);
    char when[40] = "an unknown time";
    struct tm parts;
    if (gmtime_r(&seen, &parts))
        strftime(when, sizeof when, "%F %T UTC", &parts);
    return arena_printf(diagnosis->arena, "as of %s; the process %s", when, fate_text(diagnosis));
}

/* Picks the longest stall. Work that waits for another stream is skipped, and a stalled kernel comes before
 * any collective, which waits for other ranks. */
static const struct work *most_stuck(const struct diagnosis_context *diagnosis, const work_list *current)
{
    const struct work *worst = NULL;
    double most = -1;
    LIST_EACH (work, current) {
        double stall = stalled_for(diagnosis, work),
               weight = stall + (stall >= LONG_STALL && !work_is_collective(diagnosis, work) ? 1e12 : 0);
        if (weight > most && !work_is_blocked(work, current)) {
            most = weight;
            worst = work;
        }
    }
    return worst;
}

static void note_streams(struct diagnosis_context *diagnosis, const work_list *current)
{
    for (size_t i = 0; i < current->count && i < MOST_STREAMS_NOTED; i++) {
        const struct work *work = &current->items[i];
        const char *place = describe_place(diagnosis, work->launch.site);
        finding_add_line(diagnosis->report, &diagnosis->report->notes,
                         "%s: stream %u had been in %s for %.2f s, from %s, %s",
                         text_file_name(diagnosis->path), work->launch.stream, work_name(diagnosis, work),
                         stalled_for(diagnosis, work), place ? place : "an unknown line",
                         last_seen_text(diagnosis));
    }
}

void hang_diagnose(struct diagnosis_context *diagnosis, const struct journal_evidence *evidence)
{
    work_list current = evidence ? work_kept(diagnosis, evidence) : work_pending(diagnosis, false),
              others = {0};
    const struct work *stuck = most_stuck(diagnosis, &current);
    bool lost = evidence ? evidence->flags & EVIDENCE_INCOMPLETE : work_is_lost(diagnosis, &current);
    if (lost)
        finding_add_line(diagnosis->report, &diagnosis->report->notes,
                         "%s: a stream is in a launch for which the journal had no room",
                         text_file_name(diagnosis->path));
    if (!stuck && lost && evidence)
        FACT(diagnosis, describe_finding(diagnosis, KIND_HANG, CERTAINTY_SUSPECTED, evidence),
             "no progress, %s", last_seen_text(diagnosis));
    if (!stuck || (!evidence && (stalled_for(diagnosis, stuck) < LONG_STALL ||
                                 diagnosis->journal->header.marks_missing))) {
        if (!diagnosis->journal->header.marks_missing)
            note_streams(diagnosis, &current);
        return;
    }
    struct finding *finding = describe_finding(
        diagnosis, KIND_HANG, evidence && !lost ? CERTAINTY_OBSERVED : CERTAINTY_SUSPECTED, evidence);
    double stall = stalled_for(diagnosis, stuck);
    finding->victim = work_is_collective(diagnosis, stuck);
    finding->severity = evidence || !diagnosis->alive ? SEVERITY_ERROR : SEVERITY_WARNING;
    finding->time = stuck->launch.time;
    describe_detail(diagnosis, finding, "evidence", "marks");
    describe_number(diagnosis, finding, "stalled_ms", (int64_t)(stall * 1000));
    FACT(diagnosis, finding, "no progress for %.1f s, %s", stall, last_seen_text(diagnosis));
    work_blame(diagnosis, finding, stuck);
    LIST_EACH (work, &current)
        if (work != stuck)
            *LIST_ADD(diagnosis->arena, &others) = *work;
    work_list_as_candidates(diagnosis, finding, &others);
    if (others.count)
        NOTE(diagnosis, finding, "The list shows where its other streams stand.");
    if (finding->victim) {
        NOTE(diagnosis, finding, "This is a collective, so it is waiting for another rank.");
        NEXT(diagnosis, finding, "cufence report on the folder with every rank's journal");
    } else {
        NOTE(diagnosis, finding, "It is looping, waiting for something that never comes, or only very slow.");
    }
    describe_suppression(diagnosis, finding, stuck->launch.site);
}
