#include "tools/diagnosis/journal/confirmable.h"

#include <string.h>

#include "tools/text/kernel_name.h"

bool confirmable_kind(enum finding_kind kind)
{
    return kind == KIND_OUT_OF_BOUNDS || kind == KIND_ILLEGAL_ADDRESS || kind == KIND_MISALIGNED ||
           kind == KIND_ILLEGAL_INSTRUCTION;
}

void confirmable_suggest(struct diagnosis_context *diagnosis, struct finding *finding)
{
    const char *kernel = finding->kernel.name;
    LIST_EACH (candidate, &finding->candidates)
        kernel = kernel ? kernel : candidate->kernel;
    bool is_file = strcmp(diagnosis->path, "<stdin>") != 0 && !text_starts_with(diagnosis->path, "/proc/");
    if (confirmable_kind(finding->kind) && kernel && !kernel_name_needs_peers(kernel) && is_file)
        NEXT(diagnosis, finding, "cufence confirm %s%s",
             finding_has_detail(finding, "space", "shared") ? "--sanitizer " : "",
             text_shell_path(diagnosis->arena, diagnosis->path));
}
