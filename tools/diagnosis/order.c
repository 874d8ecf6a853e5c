#include "tools/diagnosis/order.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/diagnosis/logs/symptom.h"
#include "tools/text/index.h"
#include "tools/text/text.h"

static int64_t or_none(struct maybe number)
{
    return number.known ? number.value : -1;
}

static const char *process_key(struct arena *arena, const struct process_facts *process)
{
    if (process->rank.known)
        return arena_printf(arena, "rank %" PRId64, process->rank.value);
    return arena_printf(arena, "%s %" PRId64, text_or_empty(process->host), or_none(process->pid));
}

struct placed {
    struct finding *finding;
    size_t position;
};

/* The hardware goes before a kernel's fault only when it is known to have failed. */
static uint64_t rank_of(const struct finding *finding)
{
    bool is_unsure = finding->kind == KIND_HARDWARE && finding->certainty == CERTAINTY_SUSPECTED;
    return (uint64_t)finding_kind_rank(is_unsure ? KIND_LAUNCH_FAILURE : finding->kind);
}

static int by_cause(const void *left, const void *right)
{
    uint64_t keys[2][5];
    for (int side = 0; side < 2; side++) {
        const struct placed *placed = side ? right : left;
        const struct finding *finding = placed->finding;
        const uint64_t key[] = {finding->severity, finding->victim, rank_of(finding),
                                finding->time ? finding->time : UINT64_MAX, placed->position};
        memcpy(keys[side], key, sizeof key);
    }
    for (size_t i = 0; i < sizeof *keys / sizeof **keys; i++)
        if (keys[0][i] != keys[1][i])
            return keys[0][i] < keys[1][i] ? -1 : 1;
    return 0;
}

static void sort(struct report *report)
{
    struct arena arena = {0};
    size_t count = report->findings.count;
    struct placed *all = arena_alloc(&arena, count * sizeof *all);
    for (size_t i = 0; i < count; i++)
        all[i] = (struct placed){report->findings.items[i], i};
    qsort(all, count, sizeof *all, by_cause);
    for (size_t i = 0; i < count; i++)
        report->findings.items[i] = all[i].finding;
    arena_release(&arena);
}

static void take_citations(struct report *report, struct finding *into, const struct finding *from,
                           const char *role)
{
    LIST_EACH (citation, &from->citations) {
        struct citation *copy = LIST_ADD(&report->arena, &into->citations);
        *copy = *citation;
        if (role && strcmp(copy->role, "cause") == 0)
            copy->role = role;
    }
}

/* The key under which a log's finding meets a journal's. `lookup` is 0 to match by process id, 1 by rank, and
 * 2 for any process. NULL if the finding lacks that number. */
static const char *symptom_key(struct arena *arena, int kind, const struct finding *finding, int lookup,
                               const char *kernel)
{
    int64_t who = lookup == 0   ? or_none(finding->process.pid)
                  : lookup == 1 ? or_none(finding->process.rank)
                                : 0;
    return who < 0 ? NULL : arena_printf(arena, "%d %d %" PRId64 " %s", kind, lookup, who, kernel);
}

static void index_recorded(struct index *index, struct finding *recorded)
{
    for (int kind = 0; kind < KIND_COUNT; kind++)
        for (int lookup = 0; lookup < 3 && symptom_of(kind, recorded->kind); lookup++) {
            const char *const kernels[] = {"*", text_or_empty(recorded->kernel.short_name)};
            for (size_t i = 0; i < 2; i++) {
                const char *key = symptom_key(&index->arena, kind, recorded, lookup, kernels[i]);
                if (key)
                    index_put(index, key, recorded);
            }
        }
}

/* A kernel log and a container number processes differently, so only ranks can rule a match out. */
static struct finding *recorded_as(struct index *index, const struct finding *logged)
{
    const char *const kernels[] = {logged->kernel.short_name ? logged->kernel.short_name : "*", ""};
    for (int lookup = 0; lookup < 3; lookup++)
        for (size_t i = 0; i < 2; i++) {
            const char *key = symptom_key(&index->arena, (int)logged->kind, logged, lookup, kernels[i]);
            struct finding *recorded = key ? index_get(index, key) : NULL;
            if (recorded && !maybe_differ(recorded->process.rank, logged->process.rank))
                return recorded;
        }
    return NULL;
}

static void join_logs_to_journals(struct report *report)
{
    struct index index = {0};
    size_t kept = 0;
    LIST_EACH (finding, &report->findings)
        if (!(*finding)->citations.count)
            index_recorded(&index, *finding);
    LIST_EACH (slot, &report->findings) {
        struct finding *logged = *slot, *recorded = logged->citations.count && !logged->victim
                                                        ? recorded_as(&index, logged)
                                                        : NULL;
        if (!recorded) {
            report->findings.items[kept++] = logged;
            continue;
        }
        take_citations(report, recorded, logged, "echo");
        if (!stack_own_frame(&recorded->traces[TRACE_NOTICED]))
            recorded->traces[TRACE_NOTICED] = logged->traces[TRACE_NOTICED];
    }
    index_release(&index);
    report->findings.count = kept;
}

static const char *site_key(struct arena *arena, const struct trace *trace)
{
    const struct frame *frame = stack_own_frame(trace);
    if (!frame)
        return "";
    return arena_printf(arena, "%s:%u:%s", text_or_empty(frame->file), frame->line,
                        text_or_empty(frame->function));
}

/* Sizes and addresses are left out: they differ between ranks that run into one bug. */
static const char *finding_key(struct arena *arena, const struct finding *finding)
{
    const char *culprit = finding->kernel.name ? finding->kernel.name : finding->call;
    if (!culprit && (finding->kind == KIND_HARDWARE || finding->citations.count) && finding->facts.count)
        culprit = finding->facts.items[0];
    return arena_printf(arena, "%d %d %d %" PRId64 " %" PRId64 " %s\n%s\n%s", finding->kind,
                        finding->severity, finding->access, or_none(finding->error),
                        or_none(finding->buffer.argument), text_or_empty(culprit),
                        site_key(arena, &finding->traces[TRACE_LAUNCHED]),
                        site_key(arena, &finding->traces[TRACE_ALLOCATED]));
}

/* True the first time that this process is seen with this `prefix`. */
static bool is_new(struct index *index, const char *prefix, const struct process_facts *process,
                   struct finding *finding)
{
    const char *key = arena_printf(&index->arena, "%s\n%s", prefix, process_key(&index->arena, process));
    return !index_get(index, key) && index_put(index, key, finding);
}

static void fold_processes(struct report *report)
{
    struct index index = {0};
    size_t kept = 0;
    LIST_EACH (slot, &report->findings) {
        struct finding *finding = *slot;
        const char *key = finding_key(&index.arena, finding);
        struct finding *first = index_put(&index, key, finding);
        bool fresh = is_new(&index, key, &finding->process, finding);
        if (first == finding || !fresh)
            report->findings.items[kept++] = finding;
        if (first != finding && !fresh)
            continue;
        if (first != finding) {
            *LIST_ADD(&report->arena, &first->also_in) = finding->process;
            take_citations(report, first, finding, NULL);
        }
        LIST_EACH (process, &finding->also_in)
            if (is_new(&index, key, process, finding) && first != finding)
                *LIST_ADD(&report->arena, &first->also_in) = *process;
    }
    index_release(&index);
    report->findings.count = kept;
}

static bool is_cause(const struct finding *finding)
{
    return !finding->victim && finding->severity == SEVERITY_ERROR;
}

static bool is_identified(const struct process_facts *process)
{
    return process->rank.known || process->pid.known || process->host;
}

static bool is_same_process(struct arena *arena, const struct finding *left, const struct finding *right)
{
    return strcmp(process_key(arena, &left->process), process_key(arena, &right->process)) == 0;
}

/* A log's lines are cited as echoes even when it does not tell its processes apart. */
static void set_victims_aside(struct report *report)
{
    struct finding *cause = report->findings.items[0];
    struct index index = {0};
    size_t kept = 0;
    if (!is_cause(cause))
        return;
    bool several = false;
    LIST_EACH (finding, &report->findings)
        if (is_cause(*finding)) {
            several |= is_new(&index, "", &(*finding)->process, cause) && *finding != cause;
            LIST_EACH (process, &(*finding)->also_in)
                is_new(&index, "", process, cause);
        }
    LIST_EACH (slot, &report->findings) {
        struct finding *finding = *slot;
        bool alone = !several && !finding->citations.count && is_same_process(&index.arena, finding, cause);
        if (!finding->victim || alone) {
            report->findings.items[kept++] = finding;
            continue;
        }
        for (size_t i = 0; i <= finding->also_in.count; i++) {
            const struct process_facts *process = i ? &finding->also_in.items[i - 1] : &finding->process;
            if (is_identified(process) && is_new(&index, "", process, cause))
                *LIST_ADD(&report->arena, &report->victims) = *process;
        }
        take_citations(report, cause, finding, "echo");
    }
    index_release(&index);
    report->findings.count = kept;
}

void order_findings(struct report *report)
{
    if (!report->findings.count)
        return;
    sort(report);
    join_logs_to_journals(report);
    set_victims_aside(report);
    fold_processes(report);
}
