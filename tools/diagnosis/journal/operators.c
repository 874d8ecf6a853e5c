#include "tools/diagnosis/journal/operators.h"

#include <ctype.h>
#include <string.h>

#include "tools/model/stack.h"
#include "tools/text/text.h"

/* The dispatcher's class is the operator's name and then its overload's: add_Tensor, max_dim_max. An
 * overload starts with a capital, or is one of these. */
static char *without_overload(char *name)
{
    static const char *const overloads[] = {
        "_out",   "_dim",        "_dims",    "_dim_max",     "_dim_min", "_dim_values", "_self",
        "_other", "_grad_input", "_output",  "_src",         "_value",   "_values",     "_stable",
        "_dtype", "_int",        "_float",   "_vec",         "_two",     "_correction", "_start",
        "_p",     "_start_step", "_default", "_padding_idx", "_msg",     "_output_mask"};
    for (char *at = name + 1; (at = strchr(at, '_')); at++)
        if (isupper((unsigned char)at[1])) {
            *at = '\0';
            break;
        }
    for (size_t i = 0; i < sizeof overloads / sizeof *overloads;)
        if (text_ends_with(name + 1, overloads[i++])) {
            name[strlen(name) - strlen(overloads[i - 1])] = '\0';
            i = 0;
        }
    return name;
}

static char *between(struct arena *arena, const char *text, const char *prefix, const char *suffix)
{
    return strlen(text) > strlen(prefix) + strlen(suffix) && text_starts_with(text, prefix) &&
                   text_ends_with(text, suffix)
               ? arena_copy_n(arena, text + strlen(prefix), strlen(text) - strlen(prefix) - strlen(suffix))
               : NULL;
}

/* Under cuBLAS the frames on record may end before the dispatcher's, but have a structured kernel's. */
static const char *operator_of(struct arena *arena, const struct frame *frame)
{
    const char *function = frame->function;
    if (!function || !frame->module || !text_starts_with(text_file_name(frame->module), "libtorch_c") ||
        isupper((unsigned char)*function) || strstr(function, "boxed"))
        return NULL;
    char *name = between(arena, function, "", "::call");
    name = name ? name : between(arena, function, "", "::redispatch");
    name = name ? name : between(arena, function, "structured_", "_out_cuda::impl");
    return name ? without_overload(name) : NULL;
}

const char *operators_innermost(struct arena *arena, const struct trace *trace)
{
    for (size_t i = 0; i < stack_native_depth(trace); i++) {
        const char *name = operator_of(arena, &trace->native.items[i]);
        if (name)
            return arena_printf(arena, "aten::%s", name);
    }
    return NULL;
}

const char *operators_backward(struct arena *arena, const struct trace *trace)
{
    LIST_EACH (frame, &trace->native) {
        const char *class = frame->function ? between(arena, frame->function, "", "::apply") : NULL;
        class = class && strrchr(class, ':') ? strrchr(class, ':') + 1 : class;
        if (class && strstr(class, "Backward"))
            return class;
    }
    return NULL;
}

/* Compares "IndexSelectBackward0" with "index_select", and "NllLossBackward0" with "nll_loss_forward". */
static bool differentiates(const char *backward, const char *name)
{
    for (const char *end = strstr(backward, "Backward"); backward < end; backward++, name++) {
        name += strspn(name, "_");
        if (tolower((unsigned char)*backward) != *name)
            return false;
    }
    return !*name || *name == '_';
}

bool operators_is_forward_of(struct arena *arena, const struct trace *trace, const char *backward)
{
    for (size_t i = 0; i < stack_native_depth(trace); i++) {
        const char *name = operator_of(arena, &trace->native.items[i]);
        if (name && differentiates(backward, name))
            return true;
    }
    return false;
}
