#include "tools/model/stack.h"

#include <string.h>

#include "interpose/shared/ownership.h"
#include "tools/text/text.h"

enum {
    HASH_LETTERS = 52
};

bool stack_is_generated(const char *file)
{
    const char *name = text_file_name(text_or_empty(file));
    return *name == 'c' && strspn(name, "abcdefghijklmnopqrstuvwxyz234567") == HASH_LETTERS &&
           strcmp(name + HASH_LETTERS, ".py") == 0;
}

bool stack_is_same_line(const struct frame *one, const struct frame *other)
{
    return one && other && one->file && other->file && one->line == other->line &&
           strcmp(one->file, other->file) == 0;
}

size_t stack_native_depth(const struct trace *trace)
{
    size_t depth = 0;
    while (depth < trace->native.count &&
           !ownership_name_starts_with_any(text_or_empty(trace->native.items[depth].module),
                                           ANY_OF("python", "libpython")))
        depth++;
    return trace->python.count ? depth : trace->native.count;
}

/* Code that was made from a string, such as the launcher of a compiled kernel, has no file to look at. */
static bool is_made_at_run_time(const char *file)
{
    return strcmp(file, "<string>") == 0 || text_starts_with(file, "<eval_with_key>") ||
           stack_is_generated(file);
}

/* Cython names a file as it lay in the tree that its package was built from. */
static bool is_compiled_cython(const char *file)
{
    return *file != '/' &&
           (text_ends_with(file, ".pyx") || text_ends_with(file, ".pxi") || text_ends_with(file, ".pxd"));
}

bool stack_is_installed(const char *file)
{
    return ownership_is_installed_python(file) || is_compiled_cython(file) || strcasestr(file, "\\lib\\");
}

static bool is_own(const struct frame *frame)
{
    return frame->file && !stack_is_installed(frame->file) && !is_made_at_run_time(frame->file);
}

/* A library's frame means something unless it is a framework's own machinery, or a decorator's. */
static bool means_something(const struct frame *frame)
{
    const char *function = text_or_empty(frame->function);
    return is_own(frame) ||
           (frame->file && strstr(frame->file, "-packages/") &&
            !text_contains_any(frame->file, ANY_OF("-packages/torch/", "-packages/triton/", "-packages/cupy/",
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
                     text_contains_any(function, ANY_OF("__cuda", "__device_stub"))))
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
            !ownership_name_starts_with_any(frame->function,
                                            ANY_OF("cutlass::", "cub::", "thrust::", "std::")))
            return frame;
    LIST_EACH (frame, &trace->native)
        if (!is_launch_plumbing(trace, frame))
            return frame;
    return trace->native.count ? trace->native.items : NULL;
}

/* Dynamo leaves a frame on the first line of each function that it has compiled, which says nothing. */
static bool is_compiled_entry(const struct trace *trace, const struct frame *frame)
{
    return frame - trace->python.items >= 2 &&
           text_ends_with(text_or_empty(frame[-1].file), "/_dynamo/eval_frame.py") &&
           text_contains_any(frame[-2].file,
                             ANY_OF("/torch/_functorch/", "/torch/_inductor/", "/torch/_dynamo/utils.py"));
}

/* The script of `python -c` has the outermost frames, unless it only starts a worker of multiprocessing. */
static const struct frame *script_of_command_line(const struct trace *trace)
{
    const struct frame *frames = trace->python.items;
    size_t first = trace->python.count;
    while (first && strcmp(text_or_empty(frames[first - 1].file), "<string>") == 0)
        first--;
    bool is_worker = first && text_contains_any(frames[first - 1].file, ANY_OF("/multiprocessing/"));
    return first < trace->python.count && !is_worker ? &frames[first] : NULL;
}

const struct frame *stack_own_frame(const struct trace *trace)
{
    LIST_EACH (frame, &trace->python)
        if (is_own(frame) && !is_compiled_entry(trace, frame))
            return frame;
    if (script_of_command_line(trace))
        return script_of_command_line(trace);
    LIST_EACH (frame, &trace->python)
        if (means_something(frame))
            return frame;
    LIST_EACH (frame, &trace->python)
        if (stack_is_generated(frame->file))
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
            !text_contains_any(frame->module,
                               ANY_OF("libtorch", "libc10", "triton", "/cuda_utils.", "/cupy", "/jax",
                                      "libffi", "_ctypes", "libdrjit", "libnanothread", "/drjit/")))
            return frame;
    }
    return NULL;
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
        if (frame == own || (wanted && !(trace->python.count && is_compiled_entry(trace, frame))))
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
