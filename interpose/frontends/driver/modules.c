#include "interpose/base/lock.h"
#include "interpose/faults/calls.h"
#include "interpose/frontends/driver/call.h"
#include "interpose/journal/journal.h"
#include "interpose/modules/images.h"
#include "interpose/modules/kernels.h"

/* Code that is loaded in a green context belongs to the primary one. */
static CUcontext current(void)
{
    const struct context *context = call_context();
    return context ? context->owner->handle : NULL;
}

/* What the job was trying to load: the image behind `container`, or else `data` or `path`; and perhaps one
 * kernel. */
struct wanted {
    const void *container, *data;
    const char *path, *kernel;
};

static CUresult unless_no_image(CUresult result, struct wanted wanted)
{
    const struct context *context =
        result == CUDA_ERROR_NO_BINARY_FOR_GPU || result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION
            ? call_context()
            : NULL;
    if (!context)
        return result;
    struct journal_evidence evidence = {.kind = EVIDENCE_REFUSED,
                                        .refusal = REFUSAL_NO_IMAGE,
                                        .result = (int32_t)result,
                                        .context = context->id,
                                        .image = wanted.container
                                                     ? images_describe(wanted.container).id
                                                     : images_describe_refused(wanted.data, wanted.path)};
    lock_take(&main_lock);
    evidence.asked = journal_string(wanted.kernel);
    lock_drop(&main_lock);
    calls_record(evidence, shim_call.name, sites_here(), NULL, NULL);
    return result;
}

/* `made` points to a CUmodule or a CUlibrary. */
static CUresult loaded(CUresult result, const void *made, const void *data, const char *path,
                       CUcontext context)
{
    const void *handle;
    if (result != CUDA_SUCCESS)
        return unless_no_image(result, (struct wanted){.data = data, .path = path});
    memcpy(&handle, made, sizeof handle);
    images_add(handle, data, path, context);
    if (calls_held && context) {
        lock_take(&main_lock);
        calls_loaded();
        lock_drop(&main_lock);
    }
    return result;
}

CUresult hook_cuModuleLoad(CUmodule *made, const char *path)
{
    return loaded(VIA->cuModuleLoad(made, path), made, NULL, path, current());
}

CUresult hook_cuModuleLoadData(CUmodule *made, const void *image)
{
    return loaded(VIA->cuModuleLoadData(made, image), made, image, NULL, current());
}

CUresult hook_cuModuleLoadDataEx(CUmodule *made, const void *image, unsigned count, CUjit_option *options,
                                 void **values)
{
    return loaded(VIA->cuModuleLoadDataEx(made, image, count, options, values), made, image, NULL, current());
}

CUresult hook_cuModuleLoadFatBinary(CUmodule *made, const void *image)
{
    return loaded(VIA->cuModuleLoadFatBinary(made, image), made, image, NULL, current());
}

CUresult hook_cuLibraryLoadData(CUlibrary *made, const void *image, CUjit_option *jit_options,
                                void **jit_values, unsigned jit_count, CUlibraryOption *options,
                                void **values, unsigned count)
{
    return loaded(
        VIA->cuLibraryLoadData(made, image, jit_options, jit_values, jit_count, options, values, count), made,
        image, NULL, NULL);
}

CUresult hook_cuLibraryLoadFromFile(CUlibrary *made, const char *path, CUjit_option *jit_options,
                                    void **jit_values, unsigned jit_count, CUlibraryOption *options,
                                    void **values, unsigned count)
{
    return loaded(
        VIA->cuLibraryLoadFromFile(made, path, jit_options, jit_values, jit_count, options, values, count),
        made, NULL, path, NULL);
}

CUresult hook_cuModuleUnload(CUmodule module)
{
    images_remove(module);
    CUresult result = VIA->cuModuleUnload(module);
    kernels_forget_handles();
    return result;
}

CUresult hook_cuLibraryUnload(CUlibrary library)
{
    images_remove(library);
    CUresult result = VIA->cuLibraryUnload(library);
    kernels_forget_handles();
    return result;
}

CUresult hook_cuModuleGetFunction(CUfunction *found, CUmodule module, const char *name)
{
    CUresult result = VIA->cuModuleGetFunction(found, module, name);
    if (result == CUDA_SUCCESS)
        kernels_given(*found, false, module, name);
    return unless_no_image(result, (struct wanted){module, .kernel = name});
}

CUresult hook_cuLibraryGetKernel(CUkernel *found, CUlibrary library, const char *name)
{
    CUresult result = VIA->cuLibraryGetKernel(found, library, name);
    if (result == CUDA_SUCCESS)
        kernels_given(*found, true, library, name);
    return unless_no_image(result, (struct wanted){library, .kernel = name});
}

/* The job's array may be longer than the list. */
CUresult hook_cuModuleEnumerateFunctions(CUfunction *found, unsigned most, CUmodule module)
{
    unsigned count = 0;
    CUresult result = VIA->cuModuleEnumerateFunctions(found, most, module);
    if (result == CUDA_SUCCESS)
        driver.cuModuleGetFunctionCount(&count, module);
    for (unsigned i = 0; i < count && i < most; i++)
        kernels_given(found[i], false, module, NULL);
    return result;
}

CUresult hook_cuLibraryEnumerateKernels(CUkernel *found, unsigned most, CUlibrary library)
{
    unsigned count = 0;
    CUresult result = VIA->cuLibraryEnumerateKernels(found, most, library);
    if (result == CUDA_SUCCESS)
        driver.cuLibraryGetKernelCount(&count, library);
    for (unsigned i = 0; i < count && i < most; i++)
        kernels_given(found[i], true, library, NULL);
    return result;
}

CUresult hook_cuLibraryGetModule(CUmodule *found, CUlibrary library)
{
    CUresult result = VIA->cuLibraryGetModule(found, library);
    if (result == CUDA_SUCCESS)
        images_add_alias(*found, library, current());
    return unless_no_image(result, (struct wanted){.container = library});
}

CUresult hook_cuKernelGetFunction(CUfunction *found, CUkernel kernel)
{
    CUresult result = VIA->cuKernelGetFunction(found, kernel);
    CUlibrary library = NULL;
    if (result == CUDA_SUCCESS)
        kernels_given_function(*found, kernel, current());
    else
        driver.cuKernelGetLibrary(&library, kernel);
    return unless_no_image(result, (struct wanted){.container = library});
}
