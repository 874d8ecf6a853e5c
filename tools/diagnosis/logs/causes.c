#include "tools/diagnosis/logs/causes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/diagnosis/logs/echo.h"
#include "tools/diagnosis/logs/explain.h"
#include "tools/diagnosis/logs/symptom.h"
#include "tools/text/text.h"

enum {
    MOST_CITATIONS = 16
};

typedef LIST(struct log_event *) event_list;

/* Of what one sort of reporter says, the hardware's failure explains most, and these least: a launch failure,
 * an error that may be the job's or the hardware's, a timeout, and a refusal by a call that is not named. */
static size_t vagueness(const struct log_event *event)
{
    const struct finding *finding = &event->finding;
    if (event->reporter == REPORTER_CUFENCE)
        return 0; /* its report is in order already */
    if (event->peer_or_hardware)
        return finding->kind == KIND_HARDWARE ? 4 : 3;
    if (finding->kind == KIND_HARDWARE)
        return event->timeout;
    return finding->kind == KIND_LAUNCH_FAILURE || (log_events_is_bad_argument(event) && !finding->call) ? 5
                                                                                                         : 2;
}

/* Sorts likely causes first. A kernel's fault goes before other errors even if they were printed earlier. */
static int by_closeness(const void *left, const void *right)
{
    size_t keys[2][6];
    for (int side = 0; side < 2; side++) {
        const struct log_event *event = *(struct log_event *const *)(side ? right : left);
        const size_t key[] = {event->finding.severity,
                              event->reporter,
                              !event->sticky,
                              vagueness(event),
                              (size_t)event->secondhand + event->by_words,
                              event->position};
        memcpy(keys[side], key, sizeof key);
    }
    for (size_t i = 0; i < sizeof *keys / sizeof **keys; i++)
        if (keys[0][i] != keys[1][i])
            return keys[0][i] < keys[1][i] ? -1 : 1;
    return 0;
}

static void cite(struct report *report, struct finding *finding, struct citation citation, const char *role)
{
    citation.role = role;
    if (finding->citations.count < MOST_CITATIONS)
        *LIST_ADD(&report->arena, &finding->citations) = citation;
}

/* The first Python line to meet a fault is the closest to it. */
static bool take_trace(struct log_event *cause, const struct log_event *echo)
{
    struct trace *kept = &cause->finding.traces[cause->sticky ? TRACE_NOTICED : TRACE_LAUNCHED];
    const struct trace *offered = &echo->finding.traces[echo->sticky ? TRACE_NOTICED : TRACE_LAUNCHED];
    bool earlier = cause->sticky && cause->reporter == REPORTER_CALL && echo_precedes(echo, cause);
    if (!offered->python.count || (kept->python.count && !earlier) || echo->reporter >= REPORTER_PEER)
        return false;
    *kept = *offered;
    if (cause->sticky && (!cause->noticed_by || earlier))
        cause->noticed_by = echo->sticky ? echo->noticed_by : echo->finding.call;
    return true;
}

/* Cites the echo in its cause, and takes from it what the cause does not know. */
static void absorb(struct log_events *events, struct log_event *cause, const struct log_event *echo)
{
    struct report *report = events->report;
    struct finding *finding = &cause->finding;
    const struct finding *seen = &echo->finding;
    bool took_trace = !echo_was_refused_before(cause, echo) && take_trace(cause, echo);
    bool refused = cause->sticky && echo_was_refused_before(cause, echo);
    cite(report, finding, *log_events_message(echo),
         refused || (echo->minor && !cause->sticky) ? "context" : "echo");
    if (refused && !cause->refused)
        cause->refused = echo;
    if (took_trace && seen->citations.count > 1)
        cite(report, finding, seen->citations.items[1], "context");
    if (echo->reporter >= REPORTER_PEER && cause->reporter != echo->reporter)
        return;
    log_events_add_process(events, cause, seen->process);
    LIST_EACH (process, &seen->also_in)
        log_events_add_process(events, cause, *process);
    if (echo->reporter == REPORTER_STATUS && echo->statement && !log_events_is_xid(echo) && cause->sticky &&
        !cause->status)
        cause->status = echo->statement;
    cause->framework = cause->framework ? cause->framework : echo->framework;
    cause->minor &= echo->minor;
    if (!finding->error.known && !refused && symptom_of(seen->kind, finding->kind))
        finding->error = seen->error;
    if (seen->kind == finding->kind && seen->certainty > finding->certainty &&
        cause->reporter != REPORTER_CUFENCE && !cause->peer_or_hardware) {
        finding->certainty = seen->certainty;
        cause->by_words = false;
    }
    if (!finding->process.gpu.known && !echo->finding.victim &&
        echo_may_be_one_process(&finding->process, &seen->process))
        finding->process.gpu = seen->process.gpu;
    if (!finding->kernel.built_for.count)
        finding->kernel.built_for = seen->kernel.built_for;
    if (!finding->address.known && log_events_is_xid(echo))
        finding->address = seen->address;
    if (!finding->access && log_events_is_xid(echo))
        finding->access = seen->access;
}

/* Of several causes that fit, this prefers the one in the echo's own rank. */
static struct log_event *cause_of(const event_list *causes, const struct log_event *seen)
{
    struct log_event *first = NULL;
    struct maybe rank = seen->finding.process.rank;
    LIST_EACH (cause, causes) {
        if (!echo_explains(*cause, seen))
            continue;
        if (rank.known && (*cause)->finding.process.rank.known &&
            (*cause)->finding.process.rank.value == rank.value)
            return *cause;
        first = first ? first : *cause;
    }
    return first;
}

/* order_findings turns these into the report's list of victims. */
static void add_victims(struct report *report, const struct log_event *peer)
{
    struct finding *finding = finding_add(report, peer->finding.kind, CERTAINTY_OBSERVED);
    finding->process = peer->finding.process;
    finding->also_in = peer->finding.also_in;
    finding->citations = peer->finding.citations;
    finding->citations.count = 1;
    finding->victim = true;
}

static bool has_worse(const event_list *causes)
{
    LIST_EACH (cause, causes)
        if (!(*cause)->minor && (*cause)->finding.severity == SEVERITY_ERROR &&
            (*cause)->reporter < REPORTER_PEER && !(*cause)->finding.victim)
            return true;
    return false;
}

/* Without a GPU failure, the unrelated events say what did go wrong. */
static void note_unrelated(struct report *report, const event_list *unrelated)
{
    const char *noted[2] = {0};
    size_t count = 0;
    LIST_EACH (event, unrelated) {
        const struct citation *message = log_events_message(*event);
        const char *statement = (*event)->statement;
        if (count == 2 || text_is_same(noted[0], statement))
            continue;
        noted[count++] = statement;
        finding_add_line(report, &report->notes, "%s:%" PRIu64 " shows %s: %.160s", message->file,
                         message->line, statement, message->text);
    }
}

static int by_position(const void *left, const void *right)
{
    size_t one = ((const struct close_line *)left)->position,
           other = ((const struct close_line *)right)->position;
    return (one > other) - (one < other);
}

static void note_closest(struct report *report, struct close_line *closest)
{
    qsort(closest, LOG_EVENTS_CLOSEST, sizeof *closest, by_position);
    for (const struct close_line *entry = closest; entry < closest + LOG_EVENTS_CLOSEST; entry++)
        if (entry->closeness)
            finding_add_line(report, &report->notes, "%s:%" PRIu64 " came close: %.160s", entry->file,
                             entry->line, entry->text);
}

void causes_conclude(struct log_events *events)
{
    struct report *report = events->report;
    event_list causes = {0}, unrelated = {0};
    if (events->all.count)
        qsort(events->all.items, events->all.count, sizeof *events->all.items, by_closeness);
    LIST_EACH (slot, &events->all) {
        struct log_event *seen = *slot, *cause = cause_of(&causes, seen);
        if (seen->reporter == REPORTER_UNRELATED &&
            (!cause || cause->reporter == REPORTER_PEER || !seen->finding.victim))
            *LIST_ADD(&report->arena, &unrelated) = seen;
        else if (!cause)
            *LIST_ADD(&report->arena, &causes) = seen;
        else if (seen->reporter >= REPORTER_PEER && cause->reporter < REPORTER_PEER && !cause->finding.victim)
            add_victims(report, seen);
        else
            absorb(events, cause, seen);
    }
    bool worse = has_worse(&causes);
    LIST_EACH (cause, &causes) {
        if ((*cause)->minor && worse)
            (*cause)->finding.severity = SEVERITY_WARNING;
        explain_event(report, *cause, events->properties);
        *LIST_ADD(&report->arena, &report->findings) = &(*cause)->finding;
    }
    if (!worse)
        note_unrelated(report, &unrelated);
    if (!finding_any_error(report))
        note_closest(report, events->closest);
    if (events->dropped)
        finding_add_line(
            report, &report->notes, "%s left out: the logs hold too many different ones of a kind",
            text_count(&report->arena, events->dropped, "more message was", "more messages were"));
}
