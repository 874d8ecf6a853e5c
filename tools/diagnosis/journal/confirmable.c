#include "tools/diagnosis/journal/confirmable.h"

#include <string.h>

#include "tools/model/dtype.h"
#include "tools/text/kernel_name.h"

bool confirmable_kind(enum finding_kind kind)
{
    return kind == KIND_OUT_OF_BOUNDS || kind == KIND_ILLEGAL_ADDRESS || kind == KIND_MISALIGNED ||
           kind == KIND_ILLEGAL_INSTRUCTION;
}

/* A replay makes its data up, so a bad index would not recur. */
static bool may_depend_on_indices(const struct finding *finding)
{
    LIST_EACH (argument, &finding->arguments)
        if (dtype_is_integer(argument->buffer.dtype) && argument->last_work && !finding->tiles.count)
            return finding->kind != KIND_ILLEGAL_INSTRUCTION && !finding_find_detail(finding, "space");
    return false;
}

void confirmable_suggest(struct diagnosis_context *diagnosis, struct finding *finding)
{
    const char *kernel = finding->kernel.name;
    LIST_EACH (candidate, &finding->candidates)
        kernel = kernel ? kernel : candidate->kernel;
    bool is_file = strcmp(diagnosis->path, "<stdin>") != 0 && !text_starts_with(diagnosis->path, "/proc/");
    if (finding->next.count || !confirmable_kind(finding->kind) || !kernel ||
        kernel_name_needs_peers(kernel) || kernel_name_is_optix(kernel))
        return;
    if (may_depend_on_indices(finding))
        NEXT(diagnosis, finding,
             "cufence hunt -- COMMAND, which saves the kernel's inputs and looks for a bad index");
    else if (is_file)
        NEXT(diagnosis, finding, "cufence confirm %s%s",
             finding_has_detail(finding, "space", "shared") ? "--sanitizer " : "",
             text_shell_path(diagnosis->arena, diagnosis->path));
}
