#include "tools/diagnosis/logs/explain.h"

#include <cuda.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/diagnosis/logs/advice.h"
#include "tools/diagnosis/logs/suspicion.h"
#include "tools/model/errors.h"
#include "tools/text/text.h"

enum {
    NULL_PAGES = 1 << 20,
    FAR_AWAY = 64 << 20
};

static void put_first(struct report *report, text_list *list, const char *text)
{
    LIST_ADD(&report->arena, list);
    memmove(list->items + 1, list->items, (list->count - 1) * sizeof *list->items);
    list->items[0] = text;
}

static const char *position(struct arena *arena, const struct finding *finding)
{
    int64_t distance = finding->distance.value;
    const char *size = text_bytes(arena, (uint64_t)finding->buffer.size.value);
    if (!finding->distance.known)
        return finding->buffer.size.known ? arena_printf(arena, ", in an allocation of %s", size) : "";
    return arena_printf(arena, ", %s %s of an allocation of %s", text_bytes(arena, (uint64_t)llabs(distance)),
                        distance < 0 ? "before the start" : "after the end", size);
}

/* A checker names the nearest allocation however far away it is. From far away the access is a wild pointer
 * and no overrun. */
static void judge_distance(struct report *report, struct log_event *event)
{
    struct finding *finding = &event->finding;
    bool null = finding->address.known && (uint64_t)finding->address.value < NULL_PAGES && !event->space;
    int64_t distance = finding->distance.known ? llabs(finding->distance.value) : 0;
    if (finding->kind != KIND_OUT_OF_BOUNDS && finding->kind != KIND_ILLEGAL_ADDRESS)
        return;
    if (!null && distance > FAR_AWAY && suspicion_wrapped_index(report, event))
        return;
    if (null)
        finding_add_line(report, &finding->notes, "Suspected: a null pointer, or a small offset from one.");
    if (null || (distance > FAR_AWAY && distance / 16 > finding->buffer.size.value)) {
        finding->kind = KIND_ILLEGAL_ADDRESS;
        finding->buffer = (struct buffer_facts){0};
        finding->distance = finding->reach = (struct maybe){0};
    }
}

/* Corrects what the error's number alone would say. */
static void judge_call(struct log_event *event)
{
    struct finding *finding = &event->finding;
    if (finding->kind == KIND_INVALID_LAUNCH && log_events_is_bad_argument(event) && !finding->call)
        finding->certainty = CERTAINTY_SUSPECTED;
    if (finding->error.value == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED) {
        finding->traces[TRACE_NOTICED] = finding->traces[TRACE_LAUNCHED];
        finding->traces[TRACE_LAUNCHED] = (struct trace){0};
        finding->call = NULL;
    }
}

static void describe_access(struct report *report, const struct log_event *event, struct finding *finding)
{
    struct arena *arena = &report->arena;
    if (!finding->address.known)
        return;
    const char *access = finding->access ? finding_access_name(finding->access) : "access";
    finding_add_line(report, &finding->facts, "%s%s at 0x%" PRIx64 "%s%s", access,
                     event->width ? arena_printf(arena, " of %s", text_bytes(arena, event->width)) : "",
                     (uint64_t)finding->address.value,
                     event->space ? arena_printf(arena, " in %s memory", event->space) : "",
                     position(arena, finding));
    if (finding->reach.known && finding->reach.value > finding->distance.value + event->width)
        finding_add_line(report, &finding->facts, "together the accesses reach %s past its end",
                         text_bytes(arena, (uint64_t)finding->reach.value));
}

static const char *range_text(struct arena *arena, const char *noun, struct index_range range)
{
    struct triple least = range.least, greatest = range.greatest;
    if (least.x == greatest.x && least.y == greatest.y && least.z == greatest.z)
        return arena_printf(arena, "%s (%u,%u,%u)", noun, least.x, least.y, least.z);
    return arena_printf(arena, "%ss (%u,%u,%u) to (%u,%u,%u)", noun, least.x, least.y, least.z, greatest.x,
                        greatest.y, greatest.z);
}

static void describe_kernel(struct report *report, const struct log_event *event, struct finding *finding)
{
    struct arena *arena = &report->arena;
    const struct kernel_facts *kernel = &finding->kernel;
    /* The sanitizer prints no folders, so the job's own files cannot be told from installed ones. */
    struct trace *launched = &finding->traces[TRACE_LAUNCHED];
    bool bare = event->reporter == REPORTER_CHECKER && launched->python.count;
    const struct frame *outermost = bare ? &launched->python.items[launched->python.count - 1] : NULL;
    if (event->blocks.least.known && event->threads.least.known)
        finding_add_line(report, &finding->facts, "%s of %s", range_text(arena, "thread", event->threads),
                         range_text(arena, "block", event->blocks));
    if (outermost && outermost != stack_own_frame(launched))
        launched->remark =
            arena_printf(arena, "reached from %s:%u", text_file_name(outermost->file), outermost->line);
    if (kernel->file)
        finding_add_line(report, &finding->facts, "in the kernel at %s:%u", text_file_name(kernel->file),
                         kernel->line);
}

static void describe_error(struct report *report, const struct log_event *event, struct finding *finding)
{
    const struct cuda_error *error = finding->error.known ? errors_by_code(finding->error.value) : NULL;
    if (error && (event->reporter == REPORTER_CALL || event->reporter == REPORTER_HINT))
        put_first(report, &finding->facts,
                  arena_printf(&report->arena, "CUDA error %d: %s", error->code, error->message));
    if (event->refused)
        finding_add_line(report, &finding->facts, "just before, %s returned error %" PRId64 ": %s",
                         event->refused->finding.call ? event->refused->finding.call : "a call",
                         event->refused->finding.error.value,
                         errors_by_code(event->refused->finding.error.value)->message);
    if (event->status)
        finding_add_line(report, &finding->facts, "a library passed it on as %s", event->status);
}

static void describe_who_noticed(struct report *report, struct log_event *event,
                                 const struct property *blocking)
{
    struct finding *finding = &event->finding;
    struct trace *noticed = &finding->traces[TRACE_NOTICED];
    const char *who = event->noticed_by       ? event->noticed_by
                      : noticed->python.count ? "the traceback's line"
                                              : NULL;
    if (!event->sticky || finding->kind == KIND_HARDWARE || (!who && event->reporter != REPORTER_CALL))
        return;
    if (event->noticed_by)
        finding_detail(report, finding, (struct detail){"noticed_by", .text = event->noticed_by});
    if (event->reporter < REPORTER_KERNEL_LOG) {
        noticed->remark = "it only noticed the kernel's fault, later";
        return;
    }
    finding_add_line(
        report, &finding->notes,
        "Kernels run asynchronously, so %s only noticed the fault. The kernel may have been launched "
        "much earlier, and every CUDA call after it fails too.",
        who ? who : "the call that printed this");
    if (blocking->value && noticed->python.count) {
        finding_add_line(report, &finding->notes,
                         "If this run had CUDA_LAUNCH_BLOCKING=1, that line is the launch itself.");
        suspicion_cite(report, finding, blocking);
    }
}

static void take_properties(struct report *report, struct log_event *event, const struct property *properties)
{
    struct finding *finding = &event->finding;
    const struct property *cudnn = &properties[PROPERTY_CUDNN], *unprinted = &properties[PROPERTY_UNPRINTED];
    if (!finding->process.gpu_model)
        finding->process.gpu_model = properties[PROPERTY_GPU_MODEL].value;
    if (cudnn->value && finding->kernel.library && strcmp(finding->kernel.library, "cuDNN") == 0) {
        finding->kernel.library_version = cudnn->value;
        finding_add_line(report, &finding->facts, "with cuDNN %s", cudnn->value);
        suspicion_cite(report, finding, cudnn);
    }
    if (unprinted->value && event->reporter == REPORTER_CHECKER) {
        finding_add_line(report, &finding->facts, "compute-sanitizer counted %s more errors than it printed",
                         unprinted->value);
        suspicion_cite(report, finding, unprinted);
    }
}

void explain_event(struct report *report, struct log_event *event, const struct property *properties)
{
    struct finding *finding = &event->finding;
    finding->source = finding->citations.items->file;
    if (event->space)
        finding_detail(report, finding, (struct detail){.key = "space", .text = event->space});
    if (event->reporter != REPORTER_CUFENCE) {
        judge_distance(report, event);
        judge_call(event);
        describe_error(report, event, finding);
        describe_access(report, event, finding);
        describe_kernel(report, event, finding);
        take_properties(report, event, properties);
        suspicion_tail_tile(report, event);
        suspicion_wrong_device(report, event, properties);
        if (!suspicion_old_build(report, event, properties))
            suspicion_mixed_toolkits(report, event, properties);
        describe_who_noticed(report, event, &properties[PROPERTY_BLOCKING]);
    }
    struct advice advice = advice_for(event);
    if (event->by_words)
        finding_add_line(report, &finding->notes,
                         "cufence does not know this message, and judges it by its words.");
    if (advice.unknown)
        *LIST_ADD(&report->arena, &finding->notes) = advice.unknown;
    *LIST_ADD(&report->arena, &finding->next) = advice.next;
}
