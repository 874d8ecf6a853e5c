/* Uses the libdrjit-core that DRJIT_CORE names, without Python, and overruns two arrays from one line. The
 * second has the block of the first. */
#include <dlfcn.h>
#include <stdlib.h>

#include "tests/jobs/programs/scenario.h"

enum {
    CUDA = 1,
    WORDS = 1024
};

static void overruns(void)
{
    void *core = dlopen(getenv("DRJIT_CORE"), RTLD_NOW);
    EXPECT(core);
    void (*start)(unsigned) = dlsym(core, "_Z8jit_initj"), (*release)(void *) = dlsym(core, "_Z8jit_freePv");
    void *(*allocate)(unsigned, size_t, int) = dlsym(core, "_Z10jit_malloc10JitBackendmi");
    start(1 << CUDA);
    for (int round = 0; round < 2; round++) {
        void *array = allocate(CUDA, WORDS * sizeof(uint32_t), false);
        LAUNCH(NULL, "fill_words", (uintptr_t)array, 0, WORDS + 1, 7);
        CHECK(cuCtxSynchronize());
        release(array);
    }
}

SCENARIOS(SCENARIO(overruns))
