#include "tools/model/log_events.h"

#include <cuda.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/text/kernel_name.h"
#include "tools/text/text.h"

enum {
    MOST_OF_A_KIND = 24,
    MOST_PROCESSES = 32 * 1024,
    LONGEST_KEY = 2048
};

static void remember(struct log_events *events, const char *key, struct log_event *event)
{
    index_put(&events->index, arena_copy(&events->index.arena, key), event);
}

void log_events_release(struct log_events *events)
{
    index_release(&events->index);
}

void log_events_add_process(struct log_events *events, struct log_event *event, struct process_facts process)
{
    char key[160];
    struct finding *finding = &event->finding;
    if (process.rank.known)
        snprintf(key, sizeof key, "%zu rank %" PRId64, event->position, process.rank.value);
    else if (process.pid.known)
        snprintf(key, sizeof key, "%zu pid %" PRId64, event->position, process.pid.value);
    else if (process.host)
        snprintf(key, sizeof key, "%zu host %s", event->position, process.host);
    else
        return;
    if (events->processes == MOST_PROCESSES || index_get(&events->index, key))
        return;
    events->processes++;
    remember(events, key, event);
    process.host = arena_copy(&events->report->arena, process.host);
    process.gpu_model = arena_copy(&events->report->arena, process.gpu_model);
    if (finding->process.rank.known || finding->process.pid.known || finding->process.host) {
        *LIST_ADD(&events->report->arena, &finding->also_in) = process;
        return;
    }
    finding->process.rank = process.rank;
    finding->process.pid = process.pid;
    finding->process.host = process.host;
}

const struct citation *log_events_message(const struct log_event *event)
{
    return event->finding.citations.items;
}

bool log_events_is_xid(const struct log_event *event)
{
    return text_is_same(event->framework, "kernel log");
}

bool log_events_is_drjits(const struct log_event *event)
{
    return text_is_same(event->framework, "Dr.Jit");
}

bool log_events_is_bad_argument(const struct log_event *event)
{
    int64_t code = event->finding.error.value;
    return code == CUDA_ERROR_INVALID_VALUE || code == CUDA_ERROR_INVALID_HANDLE;
}

frame_list log_events_copy_frames(struct arena *arena, const struct frame *frames, size_t count)
{
    frame_list copy = {0};
    for (size_t i = 0; i < count; i++) {
        struct frame *frame = LIST_ADD(arena, &copy);
        *frame = frames[i];
        const char **const texts[] = {&frame->file, &frame->function, &frame->source, &frame->module};
        for (size_t j = 0; j < sizeof texts / sizeof *texts; j++)
            *texts[j] = arena_copy(arena, *texts[j]);
    }
    return copy;
}

static text_list copy_texts(struct arena *arena, text_list texts)
{
    text_list copy = {0};
    LIST_EACH (text, &texts)
        *LIST_ADD(arena, &copy) = arena_copy(arena, *text);
    return copy;
}

/* Each kept citation has a buffer for the longest quote. A better one overwrites it, so memory does not grow
 * with the repeats. */
static void replace_citation(struct citation *citation, char *buffer, const struct citation *from)
{
    snprintf(buffer, LOG_EVENTS_LONGEST_QUOTE, "%s", from->text);
    *citation = (struct citation){from->file, from->line, from->role, buffer};
}

static void copy_lists(struct arena *arena, struct finding *copy, const struct finding *incoming)
{
    copy->facts = copy_texts(arena, incoming->facts);
    copy->notes = copy_texts(arena, incoming->notes);
    copy->kernel.built_for = copy_texts(arena, incoming->kernel.built_for);
    for (struct trace *trace = copy->traces; trace < copy->traces + TRACE_COUNT; trace++) {
        trace->python = log_events_copy_frames(arena, trace->python.items, trace->python.count);
        trace->native = log_events_copy_frames(arena, trace->native.items, trace->native.count);
        trace->compiled = log_events_copy_frames(arena, trace->compiled.items, trace->compiled.count);
    }
    copy->citations.count = copy->details.count = copy->tiles.count = 0;
    LIST_EACH (citation, &incoming->citations) {
        char *buffer = arena_alloc(arena, LOG_EVENTS_LONGEST_QUOTE);
        replace_citation(LIST_ADD(arena, &copy->citations), buffer, citation);
    }
    LIST_EACH (detail, &incoming->details)
        *LIST_ADD(arena, &copy->details) =
            (struct detail){detail->key, arena_copy(arena, detail->text), detail->number};
    LIST_EACH (tile, &incoming->tiles)
        *LIST_ADD(arena, &copy->tiles) = *tile;
}

static struct log_event *copy_of(struct arena *arena, const struct log_event *incoming)
{
    struct log_event *copy = arena_alloc(arena, sizeof *copy);
    struct finding *finding = &copy->finding;
    struct kernel_facts *kernel = &finding->kernel;
    *copy = *incoming;
    finding->process = (struct process_facts){.gpu = incoming->finding.process.gpu,
                                              .gpu_model = incoming->finding.process.gpu_model};
    const char **const texts[] = {&copy->statement,
                                  &copy->noticed_by,
                                  &copy->space,
                                  &copy->bus,
                                  &finding->call,
                                  &kernel->name,
                                  &kernel->short_name,
                                  &kernel->file,
                                  &kernel->library,
                                  &kernel->library_version,
                                  &finding->process.gpu_model};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        *texts[i] = arena_copy(arena, *texts[i]);
    copy_lists(arena, finding, &incoming->finding);
    kernel->name = kernel_name_demangle(arena, kernel->name);
    if (!kernel->short_name)
        kernel->short_name = kernel_name_shorten(arena, kernel->name);
    copy->blocks = (struct index_range){kernel->block, kernel->block};
    copy->threads = (struct index_range){kernel->thread, kernel->thread};
    return copy;
}

static void widen(struct index_range *range, struct triple point)
{
    struct triple *least = &range->least, *greatest = &range->greatest;
    if (!point.known || !least->known)
        return;
    *least = (struct triple){true, MIN(least->x, point.x), MIN(least->y, point.y), MIN(least->z, point.z)};
    *greatest = (struct triple){true, MAX(greatest->x, point.x), MAX(greatest->y, point.y),
                                MAX(greatest->z, point.z)};
}

/* Of many bad accesses, this keeps the one closest to a buffer, which most likely overran it. The farthest
 * past that buffer gives the reach. */
static void fold_access(struct log_event *into, const struct log_event *from)
{
    struct finding *kept = &into->finding;
    const struct finding *seen = &from->finding;
    if (!seen->distance.known)
        return;
    bool same_size = kept->distance.known && kept->buffer.size.value == seen->buffer.size.value;
    int64_t reach = same_size ? MAX(kept->reach.value, seen->reach.value) : seen->reach.value;
    bool closer = !kept->distance.known || llabs(seen->distance.value) < llabs(kept->distance.value);
    if (closer) {
        kept->distance = seen->distance;
        kept->buffer = seen->buffer;
        kept->address = seen->address;
        kept->kernel.block = seen->kernel.block;
        kept->kernel.thread = seen->kernel.thread;
        kept->kernel.offset = seen->kernel.offset;
        into->width = from->width;
    }
    if (closer || same_size)
        kept->reach = (struct maybe){reach > 0, reach};
    for (size_t i = 0; closer && i < kept->citations.count && i < seen->citations.count; i++)
        replace_citation(&kept->citations.items[i], (char *)kept->citations.items[i].text,
                         &seen->citations.items[i]);
}

static void key_of(char key[LONGEST_KEY], const struct log_event *incoming)
{
    const struct finding *finding = &incoming->finding;
    const struct frame *frame = stack_own_frame(&finding->traces[TRACE_NOTICED]);
    const char *kernel = text_or_empty(finding->kernel.name);
    if (!frame && !*kernel)
        frame = stack_own_frame(&finding->traces[TRACE_LAUNCHED]);
    snprintf(key, LONGEST_KEY, "%d %d %d %d %d %" PRId64 " %u %.200s %.300s %.200s:%u %zu %s",
             incoming->reporter, finding->kind, finding->severity, finding->access, incoming->secondhand,
             finding->error.value, finding->kernel.line, text_or_empty(finding->call),
             text_or_empty(incoming->statement), frame ? text_or_empty(frame->file) : "",
             frame ? frame->line : 0, strlen(kernel), kernel);
}

void log_events_add(struct log_events *events, const struct log_event *incoming)
{
    char key[LONGEST_KEY];
    key_of(key, incoming);
    struct log_event *event = index_get(&events->index, key);
    unsigned *kept = &events->kept[incoming->reporter][incoming->finding.kind];
    if (event) {
        event->finding.count += incoming->finding.count;
        widen(&event->blocks, incoming->finding.kernel.block);
        widen(&event->threads, incoming->finding.kernel.thread);
        fold_access(event, incoming);
    } else if (*kept < MOST_OF_A_KIND) {
        ++*kept;
        event = copy_of(&events->report->arena, incoming);
        *LIST_ADD(&events->report->arena, &events->all) = event;
        remember(events, key, event);
    } else {
        events->dropped += incoming->reporter < REPORTER_PEER;
        return;
    }
    log_events_add_process(events, event, incoming->finding.process);
}
