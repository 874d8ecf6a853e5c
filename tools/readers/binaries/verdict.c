#include "tools/readers/binaries/verdict.h"

/* cuBLASLt 13 works on sm_75, where one in 18 of its modules can run. */
enum {
    USELESS_BELOW_ONE_IN = 50
};

struct verdict verdict_on(const struct binary *binary, unsigned capability)
{
    struct verdict verdict = {0};
    LIST_EACH (module, &binary->modules) {
        enum image_fit fit = image_fit(&module->summary, capability);
        verdict.native += fit == IMAGE_NATIVE;
        verdict.from_ptx += fit == IMAGE_FROM_PTX;
        if (fit == IMAGE_CANNOT_RUN && !verdict.missing++)
            verdict.missing_member = module->member;
    }
    if (!binary->modules.count)
        verdict.kind = binary->error ? VERDICT_UNKNOWN : VERDICT_NO_GPU_CODE;
    else if (verdict.missing)
        verdict.kind = verdict.missing == binary->modules.count ? VERDICT_CANNOT_RUN : VERDICT_PARTIAL;
    else
        verdict.kind = verdict.from_ptx ? VERDICT_JIT : VERDICT_NATIVE;
    verdict.useless = (verdict.native + verdict.from_ptx) * USELESS_BELOW_ONE_IN < binary->modules.count;
    return verdict;
}

enum verdict_kind verdict_worst(const struct binary *binary, const gpu_list *gpus)
{
    enum verdict_kind worst = binary->error || binary->modules.count ? VERDICT_UNKNOWN : VERDICT_NO_GPU_CODE;
    LIST_EACH (gpu, gpus) {
        enum verdict_kind kind = verdict_on(binary, gpu->capability).kind;
        worst = kind > worst ? kind : worst;
    }
    return worst;
}

const char *verdict_name(enum verdict_kind kind)
{
    static const char *const names[] = {[VERDICT_NO_GPU_CODE] = "no-gpu-code",
                                        [VERDICT_NATIVE] = "native",
                                        [VERDICT_JIT] = "jit",
                                        [VERDICT_PARTIAL] = "partial",
                                        [VERDICT_CANNOT_RUN] = "cannot-run"};
    return names[kind];
}

const char *verdict_remedy(struct arena *arena, unsigned capability)
{
    return arena_printf(arena, "-gencode arch=compute_%u,code=sm_%u", capability, capability);
}
