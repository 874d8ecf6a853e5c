#include <string.h>

#include "tools/diagnosis/journal/buffers.h"

/* The device's entry in the job's CUDA_VISIBLE_DEVICES, or NULL. */
static const char *visible_entry(const struct diagnosis_context *diagnosis, int index)
{
    const char *visible = journal_get_text(diagnosis->journal, diagnosis->journal->header.visible_devices);
    for (int i = 0; visible && i < index; i++)
        visible = strchr(visible, ',') ? strchr(visible, ',') + 1 : NULL;
    return visible ? arena_copy_n(diagnosis->arena, visible, strcspn(visible, ",")) : NULL;
}

const char *placement_gpu_text(const struct diagnosis_context *diagnosis, int index)
{
    struct journal_device device;
    JOURNAL_GET(diagnosis->journal, SECTION_DEVICES, index + 1U, &device);
    const char *model = journal_get_text(diagnosis->journal, device.name),
               *entry = visible_entry(diagnosis, index);
    return arena_printf(diagnosis->arena, "GPU %d (%s%s)", index, model ? model : "unknown model",
                        entry ? arena_printf(diagnosis->arena, "; \"%s\" in CUDA_VISIBLE_DEVICES", entry)
                              : "");
}

static bool has_bit(uint64_t bits, int device)
{
    return device >= 0 && (bits >> device & 1);
}

static bool contexts_are_peers(const struct diagnosis_context *diagnosis, const struct journal_buffer *buffer,
                               int device)
{
    struct journal_context owner;
    return JOURNAL_GET(diagnosis->journal, SECTION_CONTEXTS, buffer->context, &owner) &&
           has_bit(owner.peers, device);
}

bool placement_is_wrong(const struct diagnosis_context *diagnosis, const struct journal_buffer *buffer,
                        const struct work *work)
{
    int device = describe_device_of(diagnosis, work->launch.context);
    if (device < 0 || device == buffer->device || buffer->memory == MEMORY_PINNED ||
        buffer->memory == MEMORY_MANAGED)
        return false;
    /* A copy, unlike a memset, reaches plain memory on any device. */
    if (work->self.kind == LAUNCH_COPY && buffer->memory == MEMORY_PLAIN &&
        !strcasestr(work_name(diagnosis, work), "memset"))
        return false;
    return !has_bit(buffer->access, device) &&
           !(buffer->memory == MEMORY_PLAIN && contexts_are_peers(diagnosis, buffer, device));
}

static void explain_access(struct diagnosis_context *diagnosis, struct finding *finding,
                           const struct journal_buffer *buffer, int device)
{
    struct journal_device owner;
    JOURNAL_GET(diagnosis->journal, SECTION_DEVICES, buffer->device + 1U, &owner);
    const char *remedy = buffer->memory == MEMORY_POOL     ? "cuMemPoolSetAccess"
                         : buffer->memory == MEMORY_MAPPED ? "cuMemSetAccess"
                                                           : "cuCtxEnablePeerAccess";
    if (!has_bit(owner.possible_peers, device)) {
        NOTE(diagnosis, finding, "There is no peer access: these two GPUs cannot reach each other's memory.");
        NEXT(diagnosis, finding, "allocate the buffer on GPU %d, or run the work on GPU %u", device,
             buffer->device);
        return;
    }
    if (buffer->memory != MEMORY_PLAIN && contexts_are_peers(diagnosis, buffer, device))
        NOTE(diagnosis, finding,
             "Peer access is enabled between the contexts, but it does not cover %s memory, which lacks "
             "access of its own.",
             buffer->memory == MEMORY_POOL ? "pool" : "mapped");
    else
        NOTE(diagnosis, finding,
             "There is no peer access: these two GPUs could have it, but it is not enabled.");
    NEXT(diagnosis, finding, "allocate the buffer on GPU %d, run the work on GPU %u, or give access with %s",
         device, buffer->device, remedy);
}

static bool at_same_python_line(const struct trace *left, const struct trace *right)
{
    return left->python.count && right->python.count &&
           stack_is_same_line(left->python.items, right->python.items);
}

/* When one line of Python selects GPU 0, allocates there and uses that memory elsewhere, native code has
 * assumed GPU 0. Its user cannot change that, but can choose which GPU has the number. */
static void explain_assumed_device(struct diagnosis_context *diagnosis, struct finding *finding,
                                   const struct work *work, int device)
{
    const struct trace *selected = &finding->traces[TRACE_SELECTED];
    struct trace used = describe_site(diagnosis, work->launch.site, true),
                 native = {.native = selected->native};
    native.native.count = stack_native_depth(selected);
    const struct frame *frame = stack_own_frame(&native);
    if (!frame || !frame->function || !at_same_python_line(selected, &used) ||
        !at_same_python_line(selected, &finding->traces[TRACE_ALLOCATED]))
        return;
    const char *entry = visible_entry(diagnosis, device);
    NOTE(diagnosis, finding,
         "%s, in %s, made GPU 0 current and allocated there, although the work is on GPU %d.",
         frame->function, text_file_name(text_or_empty(frame->module)), device);
    finding->next.count = 0;
    NEXT(diagnosis, finding,
         "run with CUDA_VISIBLE_DEVICES=%s, which makes that GPU number 0, and select no other",
         entry ? text_shell_word(diagnosis->arena, entry) : arena_printf(diagnosis->arena, "%d", device));
}

void placement_explain(struct diagnosis_context *diagnosis, struct finding *finding,
                       const struct journal_buffer *buffer, const struct work *work)
{
    const struct journal_launch *launch = &work->launch;
    int device = describe_device_of(diagnosis, launch->context),
        current = describe_device_of(diagnosis, launch->current_context);
    bool main_thread = (int64_t)launch->thread == diagnosis->journal->header.pid;
    FACT(diagnosis, finding, "%s%s is on %s", buffer_facts_text(diagnosis->arena, &finding->buffer),
         finding->buffer.argument.known ? "," : "", placement_gpu_text(diagnosis, buffer->device));
    FACT(diagnosis, finding, "the stream is on %s", placement_gpu_text(diagnosis, device));
    if (current >= 0)
        FACT(diagnosis, finding, "thread %u%s had GPU %d current", launch->thread,
             main_thread ? " (the main one)" : "", current);
    describe_number(diagnosis, finding, "stream_device", device);
    describe_number(diagnosis, finding, "thread_id", launch->thread);
    finding->traces[TRACE_SELECTED] = describe_site(diagnosis, launch->selected_site, false);
    if (!main_thread && current == 0 && device == 0)
        NOTE(diagnosis, finding,
             "Each thread has its own current device, and a new one starts on GPU 0. This worker may never "
             "have selected another.");
    else if (current >= 0 && current != device)
        NOTE(diagnosis, finding, "The stream decides where work runs, not the current context.");
    explain_access(diagnosis, finding, buffer, device);
    if (buffer->device == 0 && current == 0)
        explain_assumed_device(diagnosis, finding, work, device);
}
