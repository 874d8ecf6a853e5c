/* A linker for one input, whose output is that input. Older Dr.Jit compiles its PTX this way. */
#include "tests/sim/code.h"

struct link {
    struct handle handle;
    char *image; /* with a NUL after it, since PTX is loaded as a string */
    size_t size;
};

ENTRY(cuLinkCreate_v2, 6050, IN_CONTEXT, (unsigned, count), (CUjit_option *, options), (void **, values),
      (CUlinkState *, made))
{
    if (!made)
        return CUDA_ERROR_INVALID_VALUE;
    module_clear_logs(count, options, values);
    *made = handle_create(HANDLE_LINK, sizeof(struct link));
    return CUDA_SUCCESS;
}

ENTRY(cuLinkAddData_v2, 6050, HEALTHY, (CUlinkState, state), (IGNORED CUjitInputType, type), (void *, bytes),
      (size_t, size), (IGNORED const char *, name), (unsigned, count), (CUjit_option *, options),
      (void **, values))
{
    struct link *link = handle_find(state, HANDLE_LINK);
    if (!link || !bytes)
        return link ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_HANDLE;
    if (link->image)
        return CUDA_ERROR_NOT_SUPPORTED;
    module_clear_logs(count, options, values);
    link->size = size + 1;
    link->image = memcpy(entry_allocate(link->size), bytes, size);
    return CUDA_SUCCESS;
}

ENTRY(cuLinkComplete, 5050, HEALTHY, (CUlinkState, state), (void **, image), (size_t *, size))
{
    const struct link *link = handle_find(state, HANDLE_LINK);
    if (!link || !link->image)
        return link ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_HANDLE;
    GIVE(image, link->image);
    GIVE(size, link->size);
    return CUDA_SUCCESS;
}

ENTRY(cuLinkDestroy, 5050, AFTER_INIT, (CUlinkState, state))
{
    struct link *link = handle_find(state, HANDLE_LINK);
    if (!link)
        return CUDA_ERROR_INVALID_HANDLE;
    free(link->image);
    handle_destroy(link);
    return CUDA_SUCCESS;
}
