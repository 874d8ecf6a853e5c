#include "tools/diagnosis/journal/drjit.h"

#include <string.h>

#define KERNEL_PREFIX "drjit_"

enum {
    HASH_DIGITS = 32
};

static bool is_generated(const char *kernel)
{
    const char *hash =
        text_starts_with(text_or_empty(kernel), KERNEL_PREFIX) ? kernel + strlen(KERNEL_PREFIX) : "";
    return strspn(hash, "0123456789abcdef") == HASH_DIGITS && !hash[HASH_DIGITS];
}

void drjit_advise(struct diagnosis_context *diagnosis, struct finding *finding)
{
    if (!is_generated(finding->kernel.name) ||
        (finding->kind != KIND_OUT_OF_BOUNDS && finding->kind != KIND_ILLEGAL_ADDRESS))
        return;
    NOTE(diagnosis, finding,
         "Dr.Jit evaluates late: the launch's line is seldom that of the bad gather or scatter.");
    if (finding->buffer.size.known)
        NOTE(diagnosis, finding,
             "The buffer is a block of Dr.Jit's pool: its size is rounded up, and its line may be an earlier "
             "array's.");
    finding->next.count = 0;
    NEXT(diagnosis, finding,
         "call dr.set_flag(dr.JitFlag.Debug, True) first; Dr.Jit then prints the index and its line");
}
