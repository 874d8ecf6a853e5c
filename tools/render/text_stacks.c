#include "tools/render/text_stacks.h"

#include <string.h>

#include "tools/model/dtype.h"
#include "tools/text/text.h"

/* A usual finding fits in 20 lines; --json has the rest. */
enum {
    MOST_LAUNCH_FRAMES = 4,
    MOST_OTHER_FRAMES = 2,
    MOST_COMPILED_LINES = 3,
    MOST_ARGUMENTS = 3,
    MOST_CANDIDATES = 5
};

static void print_frames(struct page *page, const char *label, frame_list frames)
{
    LIST_EACH (frame, &frames) {
        const char *shown = frame == frames.items ? label : "";
        if (frame->source)
            page_line(page, NULL, "  %-13s %-28s  %s", shown, page_frame(page, frame),
                      page_clipped(page, frame->source));
        else
            page_line(page, NULL, "  %-13s %s", shown, page_frame(page, frame));
    }
}

static frame_list every_frame(struct page *page, const struct trace *trace)
{
    frame_list frames = {0};
    for (size_t i = 0; i < stack_native_depth(trace); i++)
        *LIST_ADD(&page->arena, &frames) = trace->native.items[i];
    LIST_EACH (frame, &trace->python)
        *LIST_ADD(&page->arena, &frames) = *frame;
    return frames;
}

/* The launch gets a short stack. Any other place gets its own line and a library's inside it, or for a
 * helper that the launching function called, that call. */
static size_t most_frames(struct page *page, const struct trace *trace, const struct trace *launch)
{
    const struct frame *launching = stack_own_frame(launch);
    frame_list frames = stack_short(&page->arena, trace, MOST_OTHER_FRAMES + 1);
    bool by_helper = frames.count == 2 && launching && launching->function && frames.items[1].function &&
                     strcmp(launching->function, frames.items[1].function) == 0;
    return trace == launch ? MOST_LAUNCH_FRAMES : MOST_OTHER_FRAMES + by_helper;
}

static void print_trace(struct page *page, const char *label, const struct trace *trace,
                        const struct trace *launch)
{
    frame_list compiled = trace->compiled,
               frames = stack_short(&page->arena, trace, most_frames(page, trace, launch));
    if (page->all_frames)
        frames = every_frame(page, trace);
    else if (compiled.count > MOST_COMPILED_LINES)
        compiled.count = MOST_COMPILED_LINES;
    if (compiled.count && trace != launch && !page->all_frames)
        frames = (frame_list){compiled.items, 1};
    else
        print_frames(page, "compiled from", compiled);
    print_frames(page, label, frames);
}

/* Where the job met the error matters only because its own traceback points there. */
static bool is_shown(const struct page *page, const struct finding *finding, enum trace_role role)
{
    const struct frame *own = stack_own_frame(&finding->traces[role]);
    return own && (role != TRACE_NOTICED || page->all_frames ||
                   !stack_is_same_line(own, stack_own_frame(&finding->traces[TRACE_LAUNCHED])));
}

void text_stacks_traces(struct page *page, const struct finding *finding)
{
    static const char *const labels[] = {
#define X(enumerator, key, label) label,
        TRACE_ROLES(X)
#undef X
    };
    bool any = false, replayed = stack_own_frame(&finding->traces[TRACE_CAPTURED]);
    const char *launched = replayed ? "replayed at"
                           : finding->kernel.name || finding->kernel.short_name || !finding->call
                               ? labels[TRACE_LAUNCHED]
                               : "called at";
    const char *remark = NULL; /* the last one printed */
    for (int role = 0; role < TRACE_COUNT; role++) {
        const struct trace *trace = &finding->traces[role];
        if (!is_shown(page, finding, role))
            continue;
        if (!any)
            fputc('\n', page->out);
        any = true;
        if (role == TRACE_NOTICED && !page->all_frames)
            print_frames(page, labels[role], (frame_list){(struct frame *)stack_own_frame(trace), 1});
        else
            print_trace(page, role == TRACE_LAUNCHED ? launched : labels[role], trace,
                        &finding->traces[replayed ? TRACE_CAPTURED : TRACE_LAUNCHED]);
        if (trace->remark && (!remark || strcmp(remark, trace->remark) != 0) &&
            !finding_find_detail(finding, "backward_op"))
            page_line(page, NULL, "  %-13s (%s)", "", remark = trace->remark);
    }
}

/* A buffer of unknown type may be, unless a tile explains the fault or it is the same operator's scratch. */
static bool may_be_stale_index(const struct finding *finding, const struct finding_argument *argument)
{
    const char *operation = argument->last_given.operation;
    return argument->last_work &&
           (argument->buffer.dtype
                ? dtype_is_integer(argument->buffer.dtype)
                : !finding->tiles.count &&
                      (!operation || !finding_has_detail(finding, "operation", operation)));
}

/* Some mistakes do not depend on data. For the rest, indices and lengths come first. Once the buffer is known
 * only they can explain more, and beside them only the shape of a named input can. */
static bool is_worth_a_line(const struct finding *finding, const struct finding_argument *argument)
{
    if (finding->kind == KIND_ILLEGAL_INSTRUCTION || finding->kind == KIND_HOST_POINTER ||
        finding->kind == KIND_WRONG_DEVICE || finding->kind == KIND_USE_AFTER_FREE ||
        finding_find_detail(finding, "used_as") ||
        (finding_has_detail(finding, "space", "shared") && !dtype_is_integer(argument->buffer.dtype)))
        return false;
    return may_be_stale_index(finding, argument) ||
           (!finding->buffer.size.known && !argument->is_new &&
            (argument->buffer.name ||
             (argument->last_work && !may_be_stale_index(finding, finding->arguments.items))));
}

static const char *argument_text(struct page *page, const struct finding *finding,
                                 const struct finding_argument *argument)
{
    const char *buffer = buffer_facts_text(&page->arena, &argument->buffer);
    const struct trace *trace = &argument->last_given;
    frame_list frames =
        trace->compiled.count ? trace->compiled : stack_short(&page->arena, trace, MOST_OTHER_FRAMES);
    if (!argument->last_work ||
        (!may_be_stale_index(finding, argument) && may_be_stale_index(finding, finding->arguments.items)))
        return buffer;
    return arena_printf(&page->arena, "%s, was last given%s to %s%s%s", buffer,
                        argument->outside_graph ? ", outside the graph," : "",
                        page_clipped(page, argument->last_work), frames.count ? " at " : "",
                        frames.count ? page_place(page, frames.items) : "");
}

static const char *candidate_text(struct page *page, const struct candidate *candidate)
{
    const struct frame *frame = stack_blamed_frame(&candidate->trace);
    return arena_printf(&page->arena, "%s%s%s", candidate->description, frame ? " at " : "",
                        frame ? page_frame(page, frame) : "");
}

/* A buffer's allocating line says less than its last use, or than the forward line of a backward pass. */
static bool is_needless(const struct finding *finding, const struct candidate *candidate,
                        const struct finding_argument *const *shown, size_t count)
{
    if (candidate->buffer.address.known && stack_own_frame(&finding->traces[TRACE_FORWARD]))
        return true;
    for (size_t i = 0; i < count; i++)
        if (candidate->buffer.address.known &&
            candidate->buffer.address.value == shown[i]->buffer.address.value)
            return true;
    return false;
}

void text_stacks_lists(struct page *page, const struct finding *finding)
{
    const struct finding_argument *shown[MOST_ARGUMENTS];
    size_t count = 0, listed = 0;
    text_list lines = {0};
    LIST_EACH (argument, &finding->arguments)
        if (count < MOST_ARGUMENTS && is_worth_a_line(finding, argument)) {
            shown[count++] = argument;
            *LIST_ADD(&page->arena, &lines) = argument_text(page, finding, argument);
        }
    LIST_EACH (candidate, &finding->candidates)
        if (!is_needless(finding, candidate, shown, count) && listed++ < MOST_CANDIDATES)
            *LIST_ADD(&page->arena, &lines) = candidate_text(page, candidate);
    if (lines.count)
        fputc('\n', page->out);
    LIST_EACH (line, &lines)
        page_line(page, NULL, "  - %s", *line);
    if (listed > MOST_CANDIDATES)
        page_line(page, NULL, "  - and %zu more (--json lists them)", listed - MOST_CANDIDATES);
}
