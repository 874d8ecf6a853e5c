#include "tools/replay/executor/executor.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/replay/executor/regions.h"

enum {
    REFERENCE_BLOCKS = 1024,
    PORTABLE_CLUSTER = 8,
    SELF_TEST_BYTES = 1024
};

static struct {
    const struct launch *launch;
    CUfunction kernel, compare, tile;
    CUdeviceptr scratch;
    struct regions regions;
} executor;

static CUresult run_reference(CUfunction kernel, void *job)
{
    return driver.cuLaunchKernel(kernel, REFERENCE_BLOCKS, 1, 1, REFERENCE_THREADS, 1, 1, 0, NULL, &job,
                                 NULL);
}

static CUresult compare(struct reference_compare job, struct reference_difference *difference)
{
    *difference = (struct reference_difference){UINT64_MAX, 0, 0};
    job.difference = executor.scratch;
    CUresult result = driver.cuMemcpyHtoD_v2(executor.scratch, difference, sizeof *difference);
    if (!result)
        result = run_reference(executor.compare, &job);
    return result ? result : driver.cuMemcpyDtoH_v2(difference, executor.scratch, sizeof *difference);
}

/* A self-test with a known answer: 100 words, stored in unmasked tiles of 64, change 512 bytes. */
static bool reference_works(void)
{
    CUdeviceptr area = executor.scratch + SELF_TEST_BYTES;
    struct reference_tile job = {area, 1, 100, 100, 1, 64, 4, false};
    struct reference_difference stored;
    return !driver.cuMemsetD8_v2(area, 0, SELF_TEST_BYTES) && !run_reference(executor.tile, &job) &&
           !compare((struct reference_compare){area, .size = SELF_TEST_BYTES}, &stored) &&
           stored.first == 0 && stored.end == 512 && stored.count == 512;
}

static CUresult load_references(void)
{
    CUmodule module;
    CUresult result = driver.cuModuleLoadData(&module, reference_kernels);
    if (!result)
        result = driver.cuModuleGetFunction(&executor.compare, module, REFERENCE_COMPARE_KERNEL);
    if (!result)
        result = driver.cuModuleGetFunction(&executor.tile, module, REFERENCE_TILE_KERNEL);
    return result ? result : driver.cuMemAlloc_v2(&executor.scratch, 2 * SELF_TEST_BYTES);
}

/* The image is copied to align it and to add the NUL that PTX needs. A failure to raise a limit is ignored
 * here, because the launch then reports it. */
static CUresult load_kernel(const struct launch *launch)
{
    static char *volatile image; /* the driver may read it until the process ends */
    CUmodule module;
    if (!(image = calloc(1, launch->image_size + 1)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult result = driver.cuModuleLoadData(&module, memcpy(image, launch->image, launch->image_size));
    if (!result)
        result = driver.cuModuleGetFunction(&executor.kernel, module, launch->symbol);
    if (!result && launch->shared)
        driver.cuFuncSetAttribute(executor.kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                  (int)launch->shared);
    if (!result && launch->cluster[0] * launch->cluster[1] * launch->cluster[2] > PORTABLE_CLUSTER)
        driver.cuFuncSetAttribute(executor.kernel, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
    return result;
}

static CUresult open_device(struct executor_settings settings, struct executor_facts *facts)
{
    CUcontext context;
    int count = 0;
    CUresult result = driver.cuInit(0);
    if (!result)
        result = driver.cuDeviceGetCount(&count);
    facts->device = settings.device_is_hint && settings.device >= count ? 0 : settings.device;
    if (!result)
        result = driver.cuDeviceGetName(facts->gpu, sizeof facts->gpu - 1, facts->device);
    if (!result)
        result = driver.cuDevicePrimaryCtxRetain(&context, facts->device);
    return result ? result : driver.cuCtxSetCurrent(context);
}

static bool passes(struct executor_facts *facts, const char *action, CUresult result)
{
    if (result)
        snprintf(facts->trouble, sizeof facts->trouble, "cannot %s GPU %d: %s", action, facts->device,
                 driver_error_name(result));
    return !result;
}

struct executor_facts executor_open(const struct launch *launch, struct executor_settings settings)
{
    struct executor_facts facts = {0};
    executor.launch = launch;
    if (!reference_kernels_size)
        return (struct executor_facts){
            .trouble = "this cufence was built without nvcc, so it has no reference kernels"};
    if (!driver_bind(dlopen("libcuda.so.1", RTLD_NOW), dlsym))
        return (struct executor_facts){
            .trouble = "a replay needs a GPU, and there is no CUDA driver (libcuda.so.1) here"};
    if (!passes(&facts, "open", open_device(settings, &facts)) ||
        !passes(&facts, "make room for the buffers on",
                regions_open(&executor.regions, launch, facts.device, settings.wide)) ||
        !passes(&facts, "load the reference kernels on", load_references()))
        return facts;
    facts.reference_works = reference_works();
    for (size_t i = 0; i < launch->buffers.count; i++)
        facts.moved |= executor.regions.items[i].original != launch->buffers.items[i].address;
    if (facts.reference_works)
        passes(&facts, "load the kernel's code on", load_kernel(launch));
    return facts;
}

static void replace(unsigned char *bytes, struct replacement replacement)
{
    const struct launch *launch = executor.launch;
    for (size_t offset = 0; replacement.from && offset < launch->parameter_size; offset += sizeof(uint32_t))
        if (launch_number(launch, offset) == replacement.from)
            memcpy(bytes + offset, &replacement.to, sizeof replacement.to);
}

/* Builds the parameters of a trial. The recorded layout may not be the kernel's, so every pointer that the
 * driver might read is valid and has a full parameter block behind it. */
static void **lay_out(const struct variation *variation, unsigned char **packed)
{
    static _Alignas(64) unsigned char bytes[2 * LAUNCH_MOST_PARAMETER_BYTES];
    static void *pointers[LAUNCH_MOST_PARAMETERS];
    const struct launch *launch = executor.launch;
    if (launch->parameter_size)
        memcpy(bytes, launch->parameters, launch->parameter_size);
    replace(bytes, variation->size);
    replace(bytes, variation->tile_count);
    regions_repoint(&executor.regions, bytes, launch->parameter_size);
    for (size_t i = 0; i < LAUNCH_MOST_PARAMETERS; i++)
        pointers[i] =
            bytes + (i < launch->layout.count ? launch->layout.items[i].offset : LAUNCH_MOST_PARAMETER_BYTES);
    *packed = bytes;
    return launch->layout.count ? pointers : NULL;
}

static CUresult run_kernel(const struct variation *variation)
{
    const struct launch *launch = executor.launch;
    const uint32_t *block = launch->block, *cluster = launch->cluster;
    unsigned char *packed;
    size_t size = launch->parameter_size;
    void **parameters = lay_out(variation, &packed);
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    CUlaunchAttribute attributes[2];
    CUlaunchConfig config = {launch->grid[0] + variation->blocks[0],
                             launch->grid[1] + variation->blocks[1],
                             launch->grid[2] + variation->blocks[2],
                             block[0],
                             block[1],
                             block[2],
                             launch->shared,
                             NULL,
                             attributes,
                             0};
    if (cluster[0] * cluster[1] * cluster[2] > 1)
        attributes[config.numAttrs++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                .value.clusterDim = {cluster[0], cluster[1], cluster[2]}};
    if (launch->cooperative)
        attributes[config.numAttrs++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    return driver.cuLaunchKernelEx(&config, executor.kernel, parameters, parameters || !size ? NULL : extra);
}

static CUresult scan(const struct trial *trial, struct trial_result *outcome)
{
    const struct region *region = &executor.regions.items[trial->buffer];
    uint64_t kept = trial->painted_over ? 0 : executor.launch->buffers.items[trial->buffer].size;
    struct reference_difference after, before;
    CUresult result =
        compare((struct reference_compare){region->at + kept, .size = region->end - region->at - kept,
                                           .fill = trial->fill},
                &after);
    if (!result)
        result = compare((struct reference_compare){region->start, .size = region->at - region->start,
                                                    .fill = trial->fill},
                         &before);
    if (result)
        return result;
    outcome->written_end = after.count ? kept + after.end : 0;
    outcome->written_past = after.count;
    outcome->written_before = before.count ? region->at - region->start - before.first : 0;
    return CUDA_SUCCESS;
}

static CUresult compare_outputs(bool *differs)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; !result && !*differs && i < executor.launch->buffers.count; i++) {
        const struct region *region = &executor.regions.items[i];
        struct reference_difference difference;
        result = compare((struct reference_compare){region->at, region->baseline,
                                                    .size = executor.launch->buffers.items[i].size},
                         &difference);
        *differs = difference.count != 0;
    }
    return result;
}

static CUresult prepare(const struct trial *trial)
{
    CUresult result = regions_arrange(&executor.regions, trial);
    return result || trial->outputs != OUTPUTS_SAVED ? result : regions_save(&executor.regions);
}

static CUresult examine(const struct trial *trial, struct trial_result *outcome)
{
    CUresult result = trial->painted ? scan(trial, outcome) : CUDA_SUCCESS;
    if (!result && trial->outputs != OUTPUTS_IGNORED)
        result = compare_outputs(&outcome->differs);
    return result || trial->outputs != OUTPUTS_SAVED ? result : regions_save(&executor.regions);
}

static struct trial_result failure(enum trial_status status, const char *lead, CUresult error)
{
    struct trial_result outcome = {status, .error = (int)error};
    snprintf(outcome.message, sizeof outcome.message, "%s%s", lead, driver_error_name(error));
    return outcome;
}

struct trial_result executor_run(const struct trial *trial)
{
    struct trial_result outcome = {.status = TRIAL_CLEAN};
    struct reference_tile job = trial->reference;
    CUresult result = prepare(trial);
    if (result)
        return failure(TRIAL_TROUBLE, "cannot set up the buffers: ", result);
    job.base += job.element ? executor.regions.items[trial->buffer].at : 0;
    result = job.element ? run_reference(executor.tile, &job) : run_kernel(&trial->variation);
    if (result && !driver_error_is_sticky(result))
        return failure(TRIAL_REJECTED, "", result);
    if (result || (result = driver.cuCtxSynchronize()))
        return failure(result == CUDA_ERROR_ILLEGAL_ADDRESS      ? TRIAL_UNMAPPED
                       : result == CUDA_ERROR_MISALIGNED_ADDRESS ? TRIAL_MISALIGNED
                                                                 : TRIAL_FAILED,
                       "", result);
    result = examine(trial, &outcome);
    return result ? failure(TRIAL_TROUBLE, "cannot examine the buffers: ", result) : outcome;
}
