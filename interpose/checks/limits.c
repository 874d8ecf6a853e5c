#include "interpose/checks/limits.h"

#include "interpose/base/numbers.h"

enum {
    PORTABLE_CLUSTER = 8,
    LARGEST_CLUSTER = 16,
    WARP = 32,
    REGISTER_UNIT = 8
};

static uint32_t of_kernel(CUfunction function, CUfunction_attribute attribute)
{
    int value = 0;
    return function && driver.cuFuncGetAttribute(&value, attribute, function) == CUDA_SUCCESS && value > 0
               ? (uint32_t)value
               : 0;
}

static uint64_t volume(const uint32_t edges[3])
{
    return (uint64_t)edges[0] * edges[1] * edges[2];
}

struct limits limits_read(const struct device *device, CUfunction function,
                          const struct journal_launch *launch, const uint32_t cluster[3])
{
    struct limits limits = {
        .threads = (uint32_t)devices_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        .registers_per_block =
            (uint32_t)devices_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK),
        .shared_opt_in =
            (uint32_t)devices_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        .kernel_threads = of_kernel(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        .kernel_registers = of_kernel(function, CU_FUNC_ATTRIBUTE_NUM_REGS),
        .kernel_static_shared = of_kernel(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
        .kernel_dynamic_shared = of_kernel(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES),
        .cluster_most = !devices_attribute(device, CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) ? 1
                        : of_kernel(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED)
                            ? LARGEST_CLUSTER
                            : PORTABLE_CLUSTER,
    };
    for (int axis = 0; axis < 3; axis++) {
        limits.grid[axis] = (uint32_t)devices_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + axis);
        limits.block[axis] = (uint32_t)devices_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + axis);
        limits.cluster[axis] = cluster[axis]
                                   ? cluster[axis]
                                   : of_kernel(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + axis);
    }
    int each = 0;
    if ((launch->flags & LAUNCH_COOPERATIVE) && function && volume(launch->block) <= limits.threads &&
        driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(&each, function, (int)volume(launch->block),
                                                           launch->shared) == CUDA_SUCCESS)
        limits.resident_blocks =
            (uint64_t)each * (uint64_t)devices_attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    return limits;
}

struct breach limits_check(const struct limits *limits, const struct journal_launch *launch)
{
    uint64_t threads = volume(launch->block);
    if (!threads || !volume(launch->grid))
        return (struct breach){REFUSAL_EMPTY, 0, 1};
    /* In the order in which one explains the next: registers also lower the kernel's own most threads. */
    const struct breach tests[] = {
        {REFUSAL_GRID_X, launch->grid[0], limits->grid[0]},
        {REFUSAL_GRID_Y, launch->grid[1], limits->grid[1]},
        {REFUSAL_GRID_Z, launch->grid[2], limits->grid[2]},
        {REFUSAL_THREADS, threads, limits->threads},
        {REFUSAL_BLOCK_X, launch->block[0], limits->block[0]},
        {REFUSAL_BLOCK_Y, launch->block[1], limits->block[1]},
        {REFUSAL_BLOCK_Z, launch->block[2], limits->block[2]},
        {REFUSAL_REGISTERS, round_up(threads, WARP) * round_up(limits->kernel_registers, REGISTER_UNIT),
         limits->registers_per_block},
        {REFUSAL_LAUNCH_BOUNDS, threads, limits->kernel_threads},
        {REFUSAL_SHARED, (uint64_t)launch->shared + limits->kernel_static_shared, limits->shared_opt_in},
        {REFUSAL_SHARED_OPT_IN, launch->shared, limits->kernel_dynamic_shared},
        {REFUSAL_CLUSTER_SIZE, volume(limits->cluster), limits->cluster_most},
        {REFUSAL_COOPERATIVE, volume(launch->grid), limits->resident_blocks},
    };
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++)
        if (tests[i].allowed && tests[i].asked > tests[i].allowed)
            return tests[i];
    for (int axis = 0; axis < 3; axis++)
        if (limits->cluster[axis] && launch->grid[axis] % limits->cluster[axis])
            return (struct breach){REFUSAL_CLUSTER_GRID, launch->grid[axis], limits->cluster[axis]};
    return (struct breach){REFUSAL_NONE, 0, 0};
}
