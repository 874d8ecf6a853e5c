#include "tools/model/stack.h"

#include <string.h>

#include "interpose/shared/ownership.h"
#include "tools/text/text.h"

#define ANY(...) ((const char *const[]){__VA_ARGS__, NULL})

enum {
    HASH_LETTERS = 52
};

static bool holds_any(const char *text, const char *const *parts)
{
    while (text && *parts && !strstr(text, *parts))
        parts++;
    return text && *parts;
}

bool stack_is_generated(const char *file)
{
    const char *name = text_file_name(text_or_empty(file));
    return *name == 'c' && strspn(name, "abcdefghijklmnopqrstuvwxyz234567") == HASH_LETTERS &&
           strcmp(name + HASH_LETTERS, ".py") == 0;
}

size_t stack_native_depth(const struct trace *trace)
{
    size_t depth = 0;
    while (depth < trace->native.count &&
           !ownership_name_starts_with_any(text_or_empty(trace->native.items[depth].module),
                                           ANY("python", "libpython")))
        depth++;
    return trace->python.count ? depth : trace->native.count;
}

/* Code that was made from a string, such as the launcher of a compiled kernel, has no file to look at. */
static bool is_made_at_run_time(const char *file)
{
    return strcmp(file, "<string>") == 0 || text_starts_with(file, "<eval_with_key>") ||
           stack_is_generated(file);
}

static bool is_own(const struct frame *frame)
{
    return frame->file && !ownership_is_installed_python(frame->file) && !is_made_at_run_time(frame->file);
}

/* A library's frame means something unless it is a framework's own machinery, or a decorator's. */
static bool means_something(const struct frame *frame)
{
    const char *function = text_or_empty(frame->function);
    return is_own(frame) ||
           (frame->file && strstr(frame->file, "-packages/") &&
            !holds_any(frame->file, ANY("-packages/torch/", "-packages/triton/", "-packages/cupy/",
                                        "-packages/jax/", "-packages/paddle/", "-packages/drjit/",
                                        "-packages/_pytest/", "-packages/pluggy/")) &&
            !strstr(function, "wrap") && !strstr(function, "decorat") && strcmp(function, "inner") != 0);
}

/* The CUDA runtime is often linked into the job itself, and nvcc puts two stubs, one named like the kernel,
 * between a launch and its caller. */
static bool is_launch_plumbing(const struct trace *trace, const struct frame *frame)
{
    const char *function = frame->function;
    if (function && trace->kernel && strcmp(function, trace->kernel) == 0)
        return true;
    if (function && (text_starts_with(function, "cuda") || text_starts_with(function, "libcudart") ||
                     holds_any(function, ANY("__cuda", "__device_stub"))))
        return true;
    return frame->module && ownership_is_system_library(frame->module);
}

static bool is_meaningful_native(const struct trace *trace, const struct frame *frame)
{
    return frame->file && !is_launch_plumbing(trace, frame) && !ownership_is_library_header(frame->file);
}

static const struct frame *own_native_frame(const struct trace *trace)
{
    LIST_EACH (frame, &trace->native)
        if (is_meaningful_native(trace, frame))
            return frame;
    LIST_EACH (frame, &trace->native)
        if (frame->function && !is_launch_plumbing(trace, frame) &&
            !ownership_name_starts_with_any(frame->function, ANY("cutlass::", "cub::", "thrust::", "std::")))
            return frame;
    LIST_EACH (frame, &trace->native)
        if (!is_launch_plumbing(trace, frame))
            return frame;
    return trace->native.count ? trace->native.items : NULL;
}

const struct frame *stack_own_frame(const struct trace *trace)
{
    LIST_EACH (frame, &trace->python)
        if (is_own(frame))
            return frame;
    /* The script of `python -c` is outermost. */
    for (size_t i = trace->python.count; i--;)
        if (strcmp(text_or_empty(trace->python.items[i].file), "<string>") != 0)
            break;
        else if (!i || strcmp(text_or_empty(trace->python.items[i - 1].file), "<string>") != 0)
            return &trace->python.items[i];
    LIST_EACH (frame, &trace->python)
        if (means_something(frame))
            return frame;
    return trace->python.count ? trace->python.items : own_native_frame(trace);
}

const struct frame *stack_blamed_frame(const struct trace *trace)
{
    return trace->compiled.count ? trace->compiled.items : stack_own_frame(trace);
}

/* Under one Python line, a renderer or an extension may do any amount of work. The operator's name says as
 * much for PyTorch's own. */
static const struct frame *telling_native_frame(const struct trace *trace)
{
    for (size_t i = 0; !trace->operation && i < stack_native_depth(trace); i++) {
        const struct frame *frame = &trace->native.items[i];
        if (frame->function && !is_launch_plumbing(trace, frame) &&
            !ownership_is_library_header(text_or_empty(frame->file)) &&
            !holds_any(frame->module, ANY("libtorch", "libc10", "triton", "/cuda_utils.", "/cupy", "/jax",
                                          "libffi", "_ctypes", "libdrjit", "libnanothread", "/drjit/")))
            return frame;
    }
    return NULL;
}

/* Dynamo leaves a frame on the first line of each function that it has compiled. */
static bool is_compiled_entry(const struct trace *trace, const struct frame *frame)
{
    const char *source = text_or_empty(frame->source);
    return trace->compiled.count && (*source == '@' || text_starts_with(source, "def "));
}

static frame_list meaningful_frames(struct arena *arena, const struct trace *trace, size_t *own_index)
{
    const struct frame *own = stack_own_frame(trace),
                       *native = trace->python.count ? telling_native_frame(trace) : NULL;
    frame_list frames = {0};
    if (native)
        *LIST_ADD(arena, &frames) = *native;
    LIST_EACH (frame, trace->python.count ? &trace->python : &trace->native) {
        bool wanted = trace->python.count ? frame > own ? is_own(frame) : means_something(frame)
                                          : frame > own && is_meaningful_native(trace, frame);
        if (frame == own)
            *own_index = frames.count;
        if ((wanted || frame == own) && !is_compiled_entry(trace, frame))
            *LIST_ADD(arena, &frames) = *frame;
    }
    return frames;
}

frame_list stack_short(struct arena *arena, const struct trace *trace, size_t most)
{
    size_t own = 0;
    frame_list all = meaningful_frames(arena, trace, &own), chosen = {0};
    for (size_t i = 0; i < all.count && i <= own + 1; i++)
        if (i == own || chosen.count + (i < own) < most - (i > own))
            *LIST_ADD(arena, &chosen) = all.items[i];
    return chosen;
}
