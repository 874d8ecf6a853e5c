#include "tests/sim/code.h"
#include "tests/sim/memory.h"

#include <utlist.h>

struct global {
    char *name;
    uint64_t address;
    struct global *next;
};

struct module *module_create(struct image *image, struct context *context)
{
    struct module *module = handle_create(context ? HANDLE_MODULE : HANDLE_LIBRARY, sizeof *module);
    module->image = image;
    module->context = context;
    if (context)
        DL_APPEND(context->modules, module);
    return module;
}

void module_destroy(struct module *module)
{
    struct function *function, *next_function;
    LL_FOREACH_SAFE (module->functions, function, next_function)
        handle_destroy(function);
    struct global *global, *next_global;
    LL_FOREACH_SAFE (module->globals, global, next_global) {
        struct buffer *buffer = buffer_find_freeable(global->address);
        if (buffer)
            buffer_free(buffer, 0);
        free(global->name);
        free(global);
    }
    if (module->context)
        DL_DELETE(module->context->modules, module);
    handle_destroy(module);
}

CUresult module_get_function(struct module *module, const char *name, struct function **found)
{
    if (!module || !name || !found)
        return module ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_HANDLE;
    const struct kernel *kernel = module->image->kernels;
    while (kernel && strcmp(kernel->name, name) != 0)
        kernel = kernel->next;
    if (!kernel)
        return module->image->verdict ? module->image->verdict : CUDA_ERROR_NOT_FOUND;
    struct function *function;
    LL_SEARCH_SCALAR(module->functions, function, kernel, kernel);
    if (!function) {
        function = handle_create(module->context ? HANDLE_FUNCTION : HANDLE_KERNEL, sizeof *function);
        function->kernel = kernel;
        function->module = module;
        function->most_dynamic_shared = SHARED_DEFAULT - kernel->static_shared;
        LL_PREPEND(module->functions, function);
    }
    *found = function;
    return CUDA_SUCCESS;
}

static CUresult load(CUmodule *made, struct image *image)
{
    if (!made || image->verdict)
        return made ? image->verdict : CUDA_ERROR_INVALID_VALUE;
    queue_wait_context(context_owner());
    *made = (CUmodule)module_create(image, context_owner());
    return CUDA_SUCCESS;
}

ENTRY(cuModuleLoadData, 2000, IN_CONTEXT, (CUmodule *, made), (const void *, bytes))
{
    struct image *image;
    CUresult result = image_read(bytes, &image);
    return result ? result : load(made, image);
}

void module_clear_logs(unsigned count, const CUjit_option *options, void **values)
{
    for (unsigned i = 0; options && values && i < count; i++)
        if (options[i] == CU_JIT_INFO_LOG_BUFFER || options[i] == CU_JIT_ERROR_LOG_BUFFER)
            GIVE((char *)values[i], '\0');
}

ENTRY(cuModuleLoadDataEx, 2010, IN_CONTEXT, (CUmodule *, made), (const void *, bytes), (unsigned, count),
      (CUjit_option *, options), (void **, values))
{
    module_clear_logs(count, options, values);
    return cuModuleLoadData_body(made, bytes);
}

ENTRY(cuModuleLoadFatBinary, 2000, IN_CONTEXT, (CUmodule *, made), (const void *, bytes))
{
    return cuModuleLoadData_body(made, bytes);
}

ENTRY(cuModuleLoad, 2000, IN_CONTEXT, (CUmodule *, made), (const char *, path))
{
    struct image *image;
    CUresult result = image_read_file(path, &image);
    return result ? result : load(made, image);
}

ENTRY(cuModuleUnload, 2000, HEALTHY, (CUmodule, handle))
{
    struct module *module = handle_find(handle, HANDLE_MODULE);
    if (!module || module->library)
        return module ? CUDA_ERROR_NOT_PERMITTED : CUDA_ERROR_INVALID_HANDLE;
    CUresult result = queue_wait_context(module->context);
    if (!result && handle_find(handle, HANDLE_MODULE))
        module_destroy(module);
    return result;
}

ENTRY(cuModuleGetFunction, 2000, HEALTHY, (CUfunction *, found), (CUmodule, module), (const char *, name))
{
    return module_get_function(handle_find(module, HANDLE_MODULE), name, (struct function **)found);
}

static CUresult count_kernels(const struct module *module, unsigned *count)
{
    const struct kernel *kernel;
    if (!module || !count)
        return module ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_HANDLE;
    LL_COUNT(module->image->kernels, kernel, *count);
    return CUDA_SUCCESS;
}

static CUresult enumerate(struct module *module, struct function **found, unsigned most)
{
    if (!module || !found)
        return module ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_HANDLE;
    for (const struct kernel *kernel = module->image->kernels; kernel && most--; kernel = kernel->next)
        module_get_function(module, kernel->name, found++);
    return CUDA_SUCCESS;
}

ENTRY(cuModuleGetFunctionCount, 12040, HEALTHY, (unsigned *, count), (CUmodule, module))
{
    return count_kernels(handle_find(module, HANDLE_MODULE), count);
}

ENTRY(cuLibraryGetKernelCount, 12040, HEALTHY, (unsigned *, count), (CUlibrary, library))
{
    return count_kernels(handle_find(library, HANDLE_LIBRARY), count);
}

ENTRY(cuModuleEnumerateFunctions, 12040, HEALTHY, (CUfunction *, found), (unsigned, most), (CUmodule, module))
{
    return enumerate(handle_find(module, HANDLE_MODULE), (struct function **)found, most);
}

ENTRY(cuLibraryEnumerateKernels, 12040, HEALTHY, (CUkernel *, found), (unsigned, most), (CUlibrary, library))
{
    return enumerate(handle_find(library, HANDLE_LIBRARY), (struct function **)found, most);
}

/* A variable starts as zeros, whatever its initialiser says. */
static struct global *add_global(struct module *module, const char *name, size_t size)
{
    const struct buffer *buffer = buffer_allocate(module->context->arena, size);
    if (!buffer)
        return NULL;
    struct global *global = entry_allocate(sizeof *global);
    global->name = entry_duplicate(name, strlen(name) + 1);
    global->address = buffer->range.start;
    memset_fill(module->context, global->address, size, 0, 1);
    LL_PREPEND(module->globals, global);
    return global;
}

ENTRY(cuModuleGetGlobal_v2, 3020, HEALTHY, (CUdeviceptr *, address), (size_t *, bytes), (CUmodule, handle),
      (const char *, name))
{
    struct module *module = handle_find(handle, HANDLE_MODULE);
    if (!module || !name)
        return module ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_HANDLE;
    size_t size = ptx_global_size(module->image, name);
    if (!size)
        return CUDA_ERROR_NOT_FOUND;
    struct global *global = module->globals;
    while (global && strcmp(global->name, name) != 0)
        global = global->next;
    if (!global && !(global = add_global(module, name, size)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    GIVE(address, global->address);
    GIVE(bytes, size);
    return CUDA_SUCCESS;
}
