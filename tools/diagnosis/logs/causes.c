#include "tools/diagnosis/logs/causes.h"

#include <cuda.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/diagnosis/logs/explain.h"
#include "tools/diagnosis/logs/symptom.h"
#include "tools/text/text.h"

enum {
    NEARBY_LINES = 200,
    MOST_CITATIONS = 16
};

typedef LIST(struct log_event *) event_list;

static const struct citation *message_of(const struct log_event *event)
{
    return event->finding.citations.items;
}

/* Sorts likely causes first. A kernel's fault goes before other errors even if they were printed earlier. */
static int by_closeness(const void *left, const void *right)
{
    size_t keys[2][5];
    for (int side = 0; side < 2; side++) {
        const struct log_event *event = *(struct log_event *const *)(side ? right : left);
        const size_t key[] = {event->finding.severity, event->reporter, !event->sticky, event->secondhand,
                              event->position};
        memcpy(keys[side], key, sizeof key);
    }
    for (size_t i = 0; i < sizeof *keys / sizeof **keys; i++)
        if (keys[0][i] != keys[1][i])
            return keys[0][i] < keys[1][i] ? -1 : 1;
    return 0;
}

static bool same_text(const char *left, const char *right)
{
    return left && right && strcmp(left, right) == 0;
}

static bool precedes(const struct log_event *first, const struct log_event *second)
{
    return message_of(first)->file == message_of(second)->file && first->position < second->position;
}

static bool is_nearby(const struct log_event *left, const struct log_event *right)
{
    return message_of(left)->file == message_of(right)->file &&
           llabs((long long)(message_of(left)->line - message_of(right)->line)) <= NEARBY_LINES;
}

static bool from_kernel_log(const struct log_event *event)
{
    return same_text(event->framework, "kernel log");
}

/* The kernel log holds many jobs' failures, and names the process of each. */
static bool is_another_job(const struct log_event *cause, const struct log_event *seen)
{
    struct maybe left = cause->finding.process.pid, right = seen->finding.process.pid;
    return from_kernel_log(cause) && from_kernel_log(seen) && left.known && right.known &&
           left.value != right.value;
}

static bool explains_call(const struct log_event *cause, const struct log_event *seen)
{
    enum finding_kind kind = seen->finding.kind;
    if (seen->sticky)
        return symptom_of(kind, cause->finding.kind) && (cause->sticky || cause->finding.kind == kind);
    if (cause->sticky)
        return !seen->minor && (precedes(cause, seen) ||
                                (seen->finding.error.value == CUDA_ERROR_UNKNOWN && is_nearby(cause, seen)));
    if (cause->reporter != REPORTER_CALL)
        return symptom_of(kind, cause->finding.kind);
    return kind == cause->finding.kind && (kind != KIND_LIBRARY_ERROR || is_nearby(cause, seen) ||
                                           cause->finding.error.value == seen->finding.error.value);
}

static bool explains_status(const struct log_event *cause, const struct log_event *seen)
{
    enum finding_kind kind = cause->finding.kind;
    if (from_kernel_log(seen))
        return cause->sticky && (seen->sticky || from_kernel_log(cause));
    if (cause->sticky && precedes(seen, cause))
        return is_nearby(cause, seen) && !seen->minor && seen->finding.severity == SEVERITY_ERROR;
    if (cause->sticky || kind == KIND_NO_KERNEL_IMAGE || same_text(cause->statement, seen->statement))
        return true;
    return symptom_of(seen->finding.kind, kind) &&
           (seen->finding.kind != KIND_LIBRARY_ERROR || is_nearby(cause, seen));
}

/* Whether `seen` is an echo of `cause`, which sorts before it. */
static bool explains(const struct log_event *cause, const struct log_event *seen)
{
    const struct finding *known = &cause->finding, *other = &seen->finding;
    if (is_another_job(cause, seen))
        return false;
    switch (seen->reporter) {
    case REPORTER_CUFENCE:
        return seen->secondhand && other->kind == known->kind;
    case REPORTER_CHECKER:
    case REPORTER_ASSERTION:
        if (cause->reporter == seen->reporter && known->kernel.name && other->kernel.name)
            return other->kind == KIND_DEVICE_ASSERT && same_text(cause->statement, seen->statement);
        return symptom_of(other->kind, known->kind) &&
               (!other->kernel.name || !known->kernel.name ||
                same_text(known->kernel.short_name, other->kernel.short_name)) &&
               (!cause->statement || !seen->statement || same_text(cause->statement, seen->statement));
    case REPORTER_KERNEL_LOG:
        return !from_kernel_log(cause) && other->kind != KIND_HARDWARE &&
               symptom_of(other->kind, known->kind);
    case REPORTER_CALL:
        return explains_call(cause, seen);
    case REPORTER_STATUS:
        return explains_status(cause, seen);
    default:
        return known->severity == SEVERITY_ERROR &&
               (cause->reporter < REPORTER_PEER || other->kind == known->kind ||
                seen->reporter == REPORTER_UNRELATED);
    }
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
    bool earlier = cause->sticky && cause->reporter == REPORTER_CALL && precedes(echo, cause);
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
    bool took_trace = take_trace(cause, echo);
    cite(report, finding, *message_of(echo), echo->minor && !cause->sticky ? "context" : "echo");
    if (took_trace && seen->citations.count > 1)
        cite(report, finding, seen->citations.items[1], "context");
    if (echo->reporter >= REPORTER_PEER && cause->reporter != echo->reporter)
        return;
    log_events_add_process(events, cause, seen->process);
    LIST_EACH (process, &seen->also_in)
        log_events_add_process(events, cause, *process);
    if (echo->reporter == REPORTER_STATUS && echo->statement && !from_kernel_log(echo) && cause->sticky &&
        !cause->status)
        cause->status = echo->statement;
    cause->framework = cause->framework ? cause->framework : echo->framework;
    cause->minor &= echo->minor;
    if (!finding->error.known && symptom_of(seen->kind, finding->kind))
        finding->error = seen->error;
    if (seen->kind == finding->kind && seen->certainty > finding->certainty &&
        cause->reporter != REPORTER_CUFENCE)
        finding->certainty = seen->certainty;
    if (!finding->kernel.built_for.count)
        finding->kernel.built_for = seen->kernel.built_for;
    if (!finding->address.known && from_kernel_log(echo))
        finding->address = seen->address;
    if (!finding->access && from_kernel_log(echo))
        finding->access = seen->access;
}

/* Of several causes that fit, this prefers the one in the echo's own rank. */
static struct log_event *cause_of(const event_list *causes, const struct log_event *seen)
{
    struct log_event *first = NULL;
    struct maybe rank = seen->finding.process.rank;
    LIST_EACH (cause, causes) {
        if (!explains(*cause, seen))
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
            (*cause)->reporter < REPORTER_PEER)
            return true;
    return false;
}

/* Without a GPU failure, the unrelated events say what did go wrong. */
static void note_unrelated(struct report *report, const event_list *unrelated)
{
    const char *noted[2] = {0};
    size_t count = 0;
    LIST_EACH (event, unrelated) {
        const struct citation *message = message_of(*event);
        const char *statement = (*event)->statement;
        if (count == 2 || same_text(noted[0], statement))
            continue;
        noted[count++] = statement;
        finding_add_line(report, &report->notes, "%s:%" PRIu64 " shows %s: %.160s", message->file,
                         message->line, statement, message->text);
    }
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
        else if (seen->reporter >= REPORTER_PEER && cause->reporter < REPORTER_PEER)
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
    if (events->dropped)
        finding_add_line(
            report, &report->notes, "%s left out: the logs hold too many different ones of a kind",
            text_count(&report->arena, events->dropped, "more message was", "more messages were"));
}
