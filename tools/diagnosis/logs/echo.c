#include "tools/diagnosis/logs/echo.h"

#include <cuda.h>
#include <stdlib.h>

#include "tools/diagnosis/logs/symptom.h"
#include "tools/text/text.h"

enum {
    NEARBY_LINES = 200
};

bool echo_precedes(const struct log_event *first, const struct log_event *second)
{
    return log_events_message(first)->file == log_events_message(second)->file &&
           first->position < second->position;
}

static bool is_nearby(const struct log_event *left, const struct log_event *right)
{
    return log_events_message(left)->file == log_events_message(right)->file &&
           llabs((long long)(log_events_message(left)->line - log_events_message(right)->line)) <=
               NEARBY_LINES;
}

/* The kernel log holds many jobs' failures, and names the process of each. */
static bool is_another_job(const struct log_event *cause, const struct log_event *seen)
{
    return log_events_is_xid(cause) && log_events_is_xid(seen) &&
           maybe_differ(cause->finding.process.pid, seen->finding.process.pid);
}

bool echo_may_be_one_process(const struct process_facts *left, const struct process_facts *right)
{
    return !maybe_differ(left->rank, right->rank) && !maybe_differ(left->pid, right->pid) &&
           !maybe_differ(left->gpu, right->gpu);
}

bool echo_was_refused_before(const struct log_event *fault, const struct log_event *seen)
{
    return fault->finding.kind == KIND_ILLEGAL_ADDRESS && log_events_is_bad_argument(seen) && !seen->minor &&
           seen->finding.severity == SEVERITY_ERROR && echo_precedes(seen, fault) && is_nearby(fault, seen) &&
           echo_may_be_one_process(&fault->finding.process, &seen->finding.process);
}

/* The firmware's failure names whichever process was running, and then all that waits for it times out. */
static bool explains_timeout(const struct log_event *cause, const struct log_event *seen)
{
    return seen->timeout && cause->finding.kind == KIND_HARDWARE && cause->sticky &&
           text_is_same(cause->bus, seen->bus) && echo_precedes(cause, seen);
}

static bool explains_contained(const struct log_event *cause, const struct log_event *seen)
{
    return seen->peer_or_hardware && cause->sticky &&
           (cause->peer_or_hardware || cause->finding.kind == KIND_HARDWARE);
}

static bool explains_call(const struct log_event *cause, const struct log_event *seen)
{
    enum finding_kind kind = seen->finding.kind;
    struct maybe error = seen->finding.error;
    /* A kernel that a checker stops, or that gives up a wait, ends in a launch failure. */
    if (kind == KIND_LAUNCH_FAILURE && cause->sticky && cause->reporter < REPORTER_CALL)
        return true;
    if (seen->sticky)
        return symptom_of(kind, cause->finding.kind) && (cause->sticky || cause->finding.kind == kind);
    if (cause->sticky)
        return echo_precedes(cause, seen) || echo_was_refused_before(cause, seen) ||
               (!seen->minor && error.value == CUDA_ERROR_UNKNOWN && is_nearby(cause, seen));
    if (cause->reporter != REPORTER_CALL)
        return symptom_of(kind, cause->finding.kind);
    if (error.known && error.value == cause->finding.error.value && !seen->finding.call)
        return true;
    return kind == cause->finding.kind && (kind != KIND_LIBRARY_ERROR || is_nearby(cause, seen) ||
                                           cause->finding.error.value == error.value);
}

static bool explains_status(const struct log_event *cause, const struct log_event *seen)
{
    enum finding_kind kind = cause->finding.kind;
    if (log_events_is_xid(seen))
        return cause->sticky && (seen->sticky || log_events_is_xid(cause));
    if (cause->sticky && echo_precedes(seen, cause))
        return is_nearby(cause, seen) && !seen->minor && seen->finding.severity == SEVERITY_ERROR;
    if (cause->sticky || kind == KIND_NO_KERNEL_IMAGE || text_is_same(cause->statement, seen->statement))
        return true;
    return symptom_of(seen->finding.kind, kind) &&
           (seen->finding.kind != KIND_LIBRARY_ERROR || is_nearby(cause, seen));
}

bool echo_explains(const struct log_event *cause, const struct log_event *seen)
{
    const struct finding *known = &cause->finding, *other = &seen->finding;
    if (explains_timeout(cause, seen))
        return true;
    if (is_another_job(cause, seen))
        return false;
    if (explains_contained(cause, seen))
        return true;
    switch (seen->reporter) {
    case REPORTER_CUFENCE:
        return seen->secondhand && other->kind == known->kind;
    case REPORTER_CHECKER:
    case REPORTER_ASSERTION:
        if (cause->reporter == seen->reporter && known->kernel.name && other->kernel.name)
            return other->kind == KIND_LAUNCH_FAILURE
                       ? known->kind != other->kind && cause->sticky &&
                             text_is_same(known->kernel.name, other->kernel.name)
                       : other->kind == KIND_DEVICE_ASSERT && text_is_same(cause->statement, seen->statement);
        return symptom_of(other->kind, known->kind) &&
               (!other->kernel.name || !known->kernel.name ||
                text_is_same(known->kernel.short_name, other->kernel.short_name)) &&
               (!cause->statement || !seen->statement || text_is_same(cause->statement, seen->statement));
    case REPORTER_KERNEL_LOG:
        return !log_events_is_xid(cause) && other->kind != KIND_HARDWARE &&
               symptom_of(other->kind, known->kind);
    case REPORTER_CALL:
        return explains_call(cause, seen);
    case REPORTER_STATUS:
        return explains_status(cause, seen);
    case REPORTER_HINT:
        return other->kind == known->kind ||
               (known->severity == SEVERITY_ERROR && (cause->sticky || is_nearby(cause, seen)));
    default:
        return known->severity == SEVERITY_ERROR &&
               (cause->reporter < REPORTER_PEER || other->kind == known->kind ||
                seen->reporter == REPORTER_UNRELATED);
    }
}
