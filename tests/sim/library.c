/* Libraries belong to no context, and load lazily: code that cannot run fails where it is first needed. */
#include "tests/sim/code.h"

#include <utlist.h>

static CUresult get_module(struct module *library, struct context *context, struct module **found)
{
    if (library->image->verdict)
        return library->image->verdict;
    DL_SEARCH_SCALAR(context->modules, *found, library, library);
    if (!*found) {
        *found = module_create(library->image, context);
        (*found)->library = library;
    }
    return CUDA_SUCCESS;
}

CUresult library_resolve(CUfunction handle, struct context *context, struct function **found)
{
    const struct function *kernel = handle_find(handle, HANDLE_KERNEL);
    if (!kernel) {
        *found = handle_find(handle, HANDLE_FUNCTION);
        return *found && (*found)->module->context == context->owner ? CUDA_SUCCESS
                                                                     : CUDA_ERROR_INVALID_HANDLE;
    }
    struct module *module;
    CUresult result = get_module(kernel->module, context->owner, &module);
    return result ? result : module_get_function(module, kernel->kernel->name, found);
}

#define LOAD_ENTRY(name, Source, read)                                                                    \
    ENTRY(name, 12000, HEALTHY, (CUlibrary *, made), (Source, source),                                    \
          (IGNORED CUjit_option *, jit_options), (IGNORED void **, jit_values),                           \
          (IGNORED unsigned, jit_count), (IGNORED CUlibraryOption *, options), (IGNORED void **, values), \
          (IGNORED unsigned, count))                                                                      \
    {                                                                                                     \
        struct image *image;                                                                              \
        CUresult result = made ? read(source, &image) : CUDA_ERROR_INVALID_VALUE;                         \
        if (!result)                                                                                      \
            *made = (CUlibrary)module_create(image, NULL);                                                \
        return result;                                                                                    \
    }

LOAD_ENTRY(cuLibraryLoadData, const void *, image_read)
LOAD_ENTRY(cuLibraryLoadFromFile, const char *, image_read_file)

ENTRY(cuLibraryUnload, 12000, HEALTHY, (CUlibrary, handle))
{
    struct module *library = handle_find(handle, HANDLE_LIBRARY), *module;
    if (!library)
        return CUDA_ERROR_INVALID_HANDLE;
    struct context *context;
    LL_FOREACH (context_all, context) {
        DL_SEARCH_SCALAR(context->modules, module, library, library);
        if (module)
            module_destroy(module);
    }
    module_destroy(library);
    return CUDA_SUCCESS;
}

ENTRY(cuLibraryGetKernel, 12000, HEALTHY, (CUkernel *, found), (CUlibrary, library), (const char *, name))
{
    return module_get_function(handle_find(library, HANDLE_LIBRARY), name, (struct function **)found);
}

ENTRY(cuLibraryGetModule, 12000, IN_CONTEXT, (CUmodule *, found), (CUlibrary, handle))
{
    struct module *library = handle_find(handle, HANDLE_LIBRARY);
    if (!library || !found)
        return library ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_HANDLE;
    return get_module(library, context_current(), (struct module **)found);
}

ENTRY(cuKernelGetFunction, 12000, IN_CONTEXT, (CUfunction *, found), (CUkernel, kernel))
{
    if (!handle_find(kernel, HANDLE_KERNEL) || !found)
        return found ? CUDA_ERROR_INVALID_HANDLE : CUDA_ERROR_INVALID_VALUE;
    return library_resolve((CUfunction)kernel, context_current(), (struct function **)found);
}
