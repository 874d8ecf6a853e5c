/* Questions about a CUfunction or a CUkernel. Each family of calls refuses the other's handles. */
#include "tests/sim/code.h"
#include "tests/sim/range.h"

#include <sys/param.h>

enum {
    WARP = 32,
    REGISTER_UNIT = 8
};

static int threads_by_registers(const struct kernel *kernel)
{
    return MULTIPROCESSOR_REGISTERS / range_round_up(kernel->registers, REGISTER_UNIT) / WARP * WARP;
}

int function_most_threads(const struct kernel *kernel)
{
    return MIN(kernel->most_threads, threads_by_registers(kernel));
}

int function_blocks_per_multiprocessor(const struct kernel *kernel, unsigned threads, size_t dynamic_shared)
{
    int by_threads =
        MIN(MULTIPROCESSOR_THREADS, threads_by_registers(kernel)) / range_round_up(threads, WARP);
    int by_shared = MULTIPROCESSOR_SHARED / (dynamic_shared + kernel->static_shared + SHARED_RESERVED);
    return MIN(MULTIPROCESSOR_BLOCKS, MIN(by_threads, by_shared));
}

static CUresult check_query(const struct function *function, const void *output)
{
    if (!function)
        return CUDA_ERROR_INVALID_HANDLE;
    return output ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult get_name(const struct function *function, const char **name)
{
    if (function)
        GIVE(name, function->kernel->name);
    return check_query(function, name);
}

static CUresult get_parameter(const struct function *function, size_t index, size_t *offset, size_t *size)
{
    if (!function || index >= function->kernel->parameter_count)
        return check_query(function, NULL);
    GIVE(offset, function->kernel->parameters[index].offset);
    GIVE(size, function->kernel->parameters[index].size);
    return CUDA_SUCCESS;
}

static CUresult get_parameter_count(const struct function *function, size_t *count)
{
    if (function)
        GIVE(count, function->kernel->parameter_count);
    return check_query(function, count);
}

static int attribute_value(const struct function *function, CUfunction_attribute attribute)
{
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        return function_most_threads(function->kernel);
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
        return function->kernel->static_shared;
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
        return function->kernel->registers;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
        return function->module->image->target;
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
        return settings.architecture;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        return function->most_dynamic_shared;
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
        return function->large_clusters;
    default:
        return 0;
    }
}

static CUresult get_attribute(const struct function *function, CUfunction_attribute attribute, int *value)
{
    CUresult result = check_query(function, attribute < CU_FUNC_ATTRIBUTE_MAX ? value : NULL);
    if (!result)
        *value = attribute_value(function, attribute);
    return result;
}

static CUresult set_attribute(struct function *function, CUfunction_attribute attribute, int value)
{
    if (!function)
        return CUDA_ERROR_INVALID_HANDLE;
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        if (value < 0 || value > SHARED_OPT_IN - function->kernel->static_shared)
            return CUDA_ERROR_INVALID_VALUE;
        function->most_dynamic_shared = value;
        return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
        function->large_clusters = value;
        return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT: /* only a hint */
        return CUDA_SUCCESS;
    default:
        return attribute < CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ? CUDA_ERROR_INVALID_VALUE
                                                                           : CUDA_ERROR_NOT_SUPPORTED;
    }
}

ENTRY(cuFuncGetName, 12030, AFTER_INIT, (const char **, name), (CUfunction, function))
{
    return get_name(handle_find(function, HANDLE_FUNCTION), name);
}

ENTRY(cuKernelGetName, 12030, AFTER_INIT, (const char **, name), (CUkernel, kernel))
{
    return get_name(handle_find(kernel, HANDLE_KERNEL), name);
}

ENTRY(cuFuncGetParamInfo, 12040, AFTER_INIT, (CUfunction, function), (size_t, index), (size_t *, offset),
      (size_t *, size))
{
    return get_parameter(handle_find(function, HANDLE_FUNCTION), index, offset, size);
}

ENTRY(cuKernelGetParamInfo, 12040, AFTER_INIT, (CUkernel, kernel), (size_t, index), (size_t *, offset),
      (size_t *, size))
{
    return get_parameter(handle_find(kernel, HANDLE_KERNEL), index, offset, size);
}

ENTRY(cuFuncGetParamCount, 13020, AFTER_INIT, (CUfunction, function), (size_t *, count))
{
    return get_parameter_count(handle_find(function, HANDLE_FUNCTION), count);
}

ENTRY(cuKernelGetParamCount, 13020, AFTER_INIT, (CUkernel, kernel), (size_t *, count))
{
    return get_parameter_count(handle_find(kernel, HANDLE_KERNEL), count);
}

ENTRY(cuFuncGetModule, 11000, AFTER_INIT, (CUmodule *, module), (CUfunction, handle))
{
    const struct function *function = handle_find(handle, HANDLE_FUNCTION);
    if (function)
        GIVE(module, (CUmodule)function->module);
    return check_query(function, module);
}

ENTRY(cuKernelGetLibrary, 12050, AFTER_INIT, (CUlibrary *, library), (CUkernel, handle))
{
    const struct function *kernel = handle_find(handle, HANDLE_KERNEL);
    if (kernel)
        GIVE(library, (CUlibrary)kernel->module);
    return check_query(kernel, library);
}

ENTRY(cuFuncGetAttribute, 2020, HEALTHY, (int *, value), (CUfunction_attribute, attribute),
      (CUfunction, function))
{
    return get_attribute(handle_find(function, HANDLE_FUNCTION), attribute, value);
}

ENTRY(cuFuncSetAttribute, 9000, HEALTHY, (CUfunction, function), (CUfunction_attribute, attribute),
      (int, value))
{
    return set_attribute(handle_find(function, HANDLE_FUNCTION), attribute, value);
}

/* A kernel's attributes are those of its function in the device's primary context. */
static struct function *on_device(CUkernel kernel, CUdevice ordinal)
{
    const struct device *device = device_find(ordinal);
    struct function *function;
    if (!device || context_check(device->primary) || !handle_find(kernel, HANDLE_KERNEL))
        return NULL;
    return library_resolve((CUfunction)kernel, device->primary, &function) ? NULL : function;
}

ENTRY(cuKernelGetAttribute, 12000, HEALTHY, (int *, value), (CUfunction_attribute, attribute),
      (CUkernel, kernel), (CUdevice, device))
{
    return get_attribute(on_device(kernel, device), attribute, value);
}

ENTRY(cuKernelSetAttribute, 12000, HEALTHY, (CUfunction_attribute, attribute), (int, value),
      (CUkernel, kernel), (CUdevice, device))
{
    return set_attribute(on_device(kernel, device), attribute, value);
}

ENTRY(cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050, IN_CONTEXT, (int *, blocks), (CUfunction, handle),
      (int, threads), (size_t, shared))
{
    struct function *function;
    CUresult result = blocks && threads > 0 ? library_resolve(handle, context_current(), &function)
                                            : CUDA_ERROR_INVALID_VALUE;
    if (!result)
        *blocks = function_blocks_per_multiprocessor(function->kernel, threads, shared);
    return result;
}

ENTRY(cuOccupancyMaxPotentialBlockSize, 6050, IN_CONTEXT, (int *, grid), (int *, block), (CUfunction, handle),
      (IGNORED CUoccupancyB2DSize, shared_for), (size_t, shared), (int, limit))
{
    struct function *function;
    CUresult result =
        grid && block ? library_resolve(handle, context_current(), &function) : CUDA_ERROR_INVALID_VALUE;
    if (result)
        return result;
    *block = MIN(function_most_threads(function->kernel), limit > 0 ? limit : BLOCK_THREADS);
    *grid = MULTIPROCESSORS * function_blocks_per_multiprocessor(function->kernel, *block, shared);
    return CUDA_SUCCESS;
}
