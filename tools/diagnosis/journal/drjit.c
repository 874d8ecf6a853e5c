#include "tools/diagnosis/journal/drjit.h"

#include <string.h>

#include "tools/text/kernel_name.h"

#define KERNEL_PREFIX "drjit_"

enum {
    HASH_DIGITS = 32,
    PLAUSIBLE_REACH = 16 /* times the array's length */
};

static bool passes_through_drjit(const struct trace *trace)
{
    LIST_EACH (frame, &trace->native)
        if (frame->module && text_starts_with(text_file_name(frame->module), "libdrjit-core"))
            return true;
    return false;
}

static bool is_generated(const struct finding *finding)
{
    const char *kernel = text_or_empty(finding->kernel.name),
               *hash = text_starts_with(kernel, KERNEL_PREFIX) ? kernel + strlen(KERNEL_PREFIX) : "";
    return (strspn(hash, "0123456789abcdef") == HASH_DIGITS && !hash[HASH_DIGITS]) ||
           (kernel_name_is_optix(kernel) && passes_through_drjit(&finding->traces[TRACE_LAUNCHED]));
}

void drjit_advise(struct diagnosis_context *diagnosis, struct finding *finding)
{
    if (!is_generated(finding) ||
        (finding->kind != KIND_OUT_OF_BOUNDS && finding->kind != KIND_ILLEGAL_ADDRESS))
        return;
    NOTE(diagnosis, finding,
         "Dr.Jit evaluates late: the launch's line is seldom that of the bad gather or scatter.");
    finding->next.count = 0;
    NEXT(diagnosis, finding,
         "call dr.set_flag(dr.JitFlag.Debug, True) first; Dr.Jit then prints the index and its line");
}

/* An array is plain memory that was allocated in a stream, which no call of the driver's gives. */
void drjit_note_block(struct diagnosis_context *diagnosis, struct finding *finding,
                      const struct journal_buffer *buffer)
{
    bool is_array = buffer->memory == MEMORY_PLAIN && buffer->stream;
    if (is_array || (buffer->size & (buffer->size - 1)) || finding_has_detail(finding, "size", "rounded") ||
        !passes_through_drjit(&finding->traces[TRACE_ALLOCATED]))
        return;
    describe_detail(diagnosis, finding, "size", "rounded");
    NOTE(diagnosis, finding,
         "The buffer is a block of Dr.Jit's pool: its size is rounded up, and its line may be an earlier "
         "array's.");
}

/* Dr.Jit's indices have no sign, and most of its kernels have many arrays. */
bool drjit_is_wild(const struct fault *fault)
{
    const struct link *link = &fault->link;
    if (link->kind != LINK_NEAR || !fault->work)
        return false;
    struct trace launched = describe_site(fault->diagnosis, fault->work->self.site, false);
    return passes_through_drjit(&launched) && (fault->evidence->address < link->buffer.address ||
                                               link->gap / PLAUSIBLE_REACH > link->buffer.size);
}
