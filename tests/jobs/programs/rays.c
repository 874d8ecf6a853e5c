/* A program that uses the made-up OptiX in ../plugins. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/jobs/plugins/optix.h"
#include "tests/jobs/programs/scenario.h"

enum {
    WORDS = 1024,
    BYTES = 4 * WORDS
};

static void *table[OPTIX_ENTRIES];

static void open_optix(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/tests/jobs/programs/libnvoptix.so", getenv("BUILD"));
    int (*query)(int, unsigned, void *, void *, void **, size_t) =
        dlsym(dlopen(path, RTLD_LAZY), "optixQueryFunctionTable");
    EXPECT(query && !query(scenario_has("unknown") ? 999 : OPTIX_ABI, 0, NULL, NULL, table, sizeof table));
}

static void launches(void)
{
    open_optix();
    int (*launch)(CUfunction, CUstream, CUdeviceptr, size_t, void *, unsigned, unsigned, unsigned) =
        table[OPTIX_LAUNCH];
    CUstream stream = scenario_stream();
    CUdeviceptr picture, parameters, pageable, *source = &pageable;
    CHECK(cuMemAlloc(&picture, BYTES));
    CHECK(cuMemAlloc(&parameters, sizeof picture));
    if (!scenario_has("pageable"))
        CHECK(cuMemAllocHost((void **)&source, sizeof picture));
    *source = picture;
    CHECK(cuMemcpyHtoDAsync(parameters, source, sizeof picture, stream));
    unsigned width = WORDS + !scenario_has("correct");
    while (launch(support_kernel("fill_indirect"), stream, parameters, sizeof picture, NULL, width, 1, 1) ==
           0)
        if (!scenario_has("until_refused")) {
            CHECK(cuStreamSynchronize(stream));
            support_expect_words(picture, WORDS, 7);
            return;
        }
    _Exit(1);
}

static void builds(void)
{
    open_optix();
    int (*build)(CUfunction, CUstream, void *, void *, unsigned, CUdeviceptr, size_t, CUdeviceptr, size_t,
                 void *, void *, unsigned) = table[OPTIX_BUILD];
    CUdeviceptr output;
    CHECK(cuMemAlloc(&output, BYTES));
    unsigned more = !scenario_has("correct");
    EXPECT(!build(support_kernel("fill_words"), NULL, NULL, NULL, more, 0, 0, output, BYTES, NULL, NULL, 0));
    support_expect_words(output, WORDS, 7);
}

SCENARIOS(SCENARIO(launches), SCENARIO(builds))
