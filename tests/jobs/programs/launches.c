/* Launches that the driver refuses. `shape` takes them from the variable SHAPE:
 * "KERNEL,GRID_X,Y,Z,BLOCK_X,Y,Z,SHARED,CLUSTER_X,COOPERATIVE". */
#include <stdlib.h>
#include <string.h>

#include "tests/jobs/programs/scenario.h"

static const char PTX[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                          ".visible .entry plain() { ret; }\n"
                          ".visible .entry bounded() .maxntid 128, 1, 1 { ret; }\n"
                          ".visible .entry hungry() .maxnreg 128 { ret; }\n";

static CUfunction kernel(const char *name)
{
    CUmodule module;
    CUfunction function;
    CHECK(cuModuleLoadData(&module, PTX));
    CHECK(cuModuleGetFunction(&function, module, name));
    return function;
}

static void shape(void)
{
    char *text = getenv("SHAPE");
    unsigned n[9] = {0};
    EXPECT(text);
    CUfunction function = kernel(strsep(&text, ","));
    for (int i = 0; i < 9 && text; i++)
        n[i] = strtoul(strsep(&text, ","), NULL, 10);
    CUlaunchAttribute attributes[] = {
        {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = (int)n[8]},
        {CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {n[7], 1, 1}}};
    CUlaunchConfig config = {n[0], n[1], n[2], n[3], n[4], n[5], n[6], NULL, attributes, n[7] ? 2 : 1};
    CHECK(cuLaunchKernelEx(&config, function, NULL, NULL));
}

static void probe_block_size(void)
{
    CUfunction function = kernel("hungry");
    unsigned threads = 4096;
    while (cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, NULL, NULL, NULL) != CUDA_SUCCESS)
        threads /= 2;
    EXPECT(threads == 512);
}

static void probe_shared_memory(void)
{
    CUfunction function = kernel("plain");
    EXPECT(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 100000, NULL, NULL, NULL) != CUDA_SUCCESS);
    CHECK(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 100000));
    CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 100000, NULL, NULL, NULL));
}

static void ignore_the_error(void)
{
    EXPECT(cuLaunchKernel(kernel("plain"), 0, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL) != CUDA_SUCCESS);
    LAUNCH(NULL, "do_nothing", 0);
}

/* The variable IMAGE names one for another GPU. */
static void foreign_image(void)
{
    CUmodule module;
    CUresult result = cuModuleLoad(&module, getenv("IMAGE"));
    EXPECT(result == CUDA_ERROR_NO_BINARY_FOR_GPU);
    CHECK(scenario_has("probe") ? cuModuleLoadData(&module, PTX) : result);
}

/* It ignores the refusals, and fails for another reason. */
static void many_foreign_images(void)
{
    CUmodule module;
    for (volatile int left = scenario_has("one") ? 1 : 4; left; left--)
        EXPECT(cuModuleLoad(&module, getenv("IMAGE")) == CUDA_ERROR_NO_BINARY_FOR_GPU);
    exit(1);
}

SCENARIOS(SCENARIO(many_foreign_images), SCENARIO(shape), SCENARIO(probe_block_size),
          SCENARIO(probe_shared_memory), SCENARIO(ignore_the_error), SCENARIO(foreign_image))
