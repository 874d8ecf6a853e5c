#include <inttypes.h>

#include "interpose/shared/options/suppression.h"
#include "tools/diagnosis/journal/compiled.h"
#include "tools/diagnosis/journal/operators.h"

enum {
    MOST_FRAMES = 128
};

struct process_facts describe_process(const struct diagnosis_context *diagnosis)
{
    const struct journal_header *header = &diagnosis->journal->header;
    return (struct process_facts){.host = journal_get_text(diagnosis->journal, header->host),
                                  .pid = KNOWN(header->pid),
                                  .rank = {header->rank >= 0, header->rank}};
}

int describe_device_of(const struct diagnosis_context *diagnosis, uint32_t id)
{
    struct journal_context context;
    return JOURNAL_GET(diagnosis->journal, SECTION_CONTEXTS, id, &context) &&
                   context.device < JOURNAL_MOST_DEVICES
               ? (int)context.device
               : -1;
}

void describe_gpu(struct diagnosis_context *diagnosis, struct finding *finding, int index)
{
    struct journal_device device;
    if (index < 0 || !JOURNAL_GET(diagnosis->journal, SECTION_DEVICES, index + 1U, &device))
        return;
    finding->process.gpu = KNOWN(index);
    finding->process.gpu_model = journal_get_text(diagnosis->journal, device.name);
}

struct finding *describe_finding(struct diagnosis_context *diagnosis, enum finding_kind kind,
                                 enum certainty certainty, const struct journal_evidence *evidence)
{
    struct finding *finding = finding_add(diagnosis->report, kind, certainty);
    finding->process = describe_process(diagnosis);
    finding->source = diagnosis->path;
    finding->time = evidence ? evidence->time : diagnosis->journal->header.heartbeat;
    if (!evidence)
        return finding;
    finding->count = evidence->count;
    finding->error = (struct maybe){evidence->result != 0, evidence->result};
    finding->access = describe_access(evidence->access);
    describe_gpu(diagnosis, finding, describe_device_of(diagnosis, evidence->context));
    return finding;
}

static frame_list frames_of(struct diagnosis_context *diagnosis, uint32_t stack, bool native)
{
    frame_list frames = {0};
    uint32_t ids[MOST_FRAMES];
    struct journal_frame record;
    size_t count = journal_get_stack(diagnosis->journal, stack, ids, MOST_FRAMES);
    for (size_t i = 0; i < count && JOURNAL_GET(diagnosis->journal, SECTION_FRAMES, ids[i], &record); i++) {
        struct frame *frame = LIST_ADD(diagnosis->arena, &frames);
        const char *file = journal_get_text(diagnosis->journal, record.file);
        if (native) {
            *frame = (struct frame){.module = file, .offset = record.offset};
            symbols_name(diagnosis->symbols, frame);
        } else {
            *frame = (struct frame){.file = file,
                                    .function = journal_get_text(diagnosis->journal, record.function),
                                    .line = record.line};
        }
    }
    return frames;
}

static void add_sources(struct diagnosis_context *diagnosis, frame_list *frames)
{
    LIST_EACH (frame, frames)
        frame->source = symbols_source(diagnosis->symbols, frame->file, frame->line);
}

struct trace describe_site(struct diagnosis_context *diagnosis, uint32_t id, bool brief)
{
    struct trace trace = {0};
    struct journal_site site;
    if (!journal_get_site(diagnosis->journal, id, &site))
        return trace;
    trace.python = frames_of(diagnosis, site.python, false);
    if (!brief || !trace.python.count)
        trace.native = frames_of(diagnosis, site.native, true);
    if (!brief) {
        add_sources(diagnosis, &trace.python);
        add_sources(diagnosis, &trace.native);
    }
    trace.operation = operators_innermost(diagnosis->arena, &trace);
    compiled_add_sources(diagnosis, &trace);
    if (trace.python.count && site.origin == ORIGIN_BACKWARD)
        trace.remark = "by autograd, for the backward pass that this line started";
    else if (trace.python.count && site.origin == ORIGIN_LAST_SEEN)
        trace.remark = "by a thread without Python; this is the last Python line seen before it";
    return trace;
}

const char *describe_place(const struct diagnosis_context *diagnosis, uint32_t id)
{
    struct journal_site site;
    journal_get_site(diagnosis->journal, id, &site);
    return journal_get_text(diagnosis->journal, site.key);
}

enum access describe_access(uint32_t access)
{
    return access == JOURNAL_READ     ? ACCESS_READ
           : access == JOURNAL_WRITE  ? ACCESS_WRITE
           : access == JOURNAL_ATOMIC ? ACCESS_ATOMIC
                                      : ACCESS_UNKNOWN;
}

void describe_detail(struct diagnosis_context *diagnosis, struct finding *finding, const char *key,
                     const char *text)
{
    if (text)
        finding_detail(diagnosis->report, finding, (struct detail){.key = key, .text = text});
}

void describe_number(struct diagnosis_context *diagnosis, struct finding *finding, const char *key,
                     int64_t number)
{
    finding_detail(diagnosis->report, finding, (struct detail){.key = key, .number = number});
}

/* The library's place for a compiled kernel is a line of its launcher, which all of them share. A line that
 * only hides a finding is read by the command, so it can have the place that the report shows. */
static void narrow_suppression(struct diagnosis_context *diagnosis, struct finding *finding, uint32_t site)
{
    struct trace trace = describe_site(diagnosis, site, true);
    const struct frame *frame = trace.python.count ? stack_blamed_frame(&trace) : NULL;
    if (!frame || !frame->file)
        return;
    finding->suppress_too = finding->suppress;
    finding->suppress = arena_printf(diagnosis->arena, "%s %.300s:%u", finding_kind_name(finding->kind),
                                     text_file_name(frame->file), frame->line);
}

void describe_suppression(struct diagnosis_context *diagnosis, struct finding *finding, uint32_t site)
{
    const char *place = describe_place(diagnosis, site);
    if (!place)
        return;
    finding->suppress = arena_printf(diagnosis->arena, "%s %s", finding_kind_name(finding->kind), place);
    if (finding->kind != KIND_OUT_OF_BOUNDS && finding->kind != KIND_USE_AFTER_FREE)
        narrow_suppression(diagnosis, finding, site);
    if (finding->kind != KIND_OUT_OF_BOUNDS)
        return;
    uint64_t distance =
        finding->distance.value < 0 ? -(uint64_t)finding->distance.value : (uint64_t)finding->distance.value;
    uint64_t needed = finding->reach.known && (uint64_t)finding->reach.value > distance
                          ? (uint64_t)finding->reach.value
                          : distance;
    if (needed >= suppression_default_padding((uint64_t)finding->buffer.size.value) / 2)
        finding->suppress =
            arena_printf(diagnosis->arena, "%s pad=%" PRIu64 "M", finding->suppress, (needed >> 19) + 1);
}
