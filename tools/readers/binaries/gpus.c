#include "tools/readers/binaries/gpus.h"

#include <cuda.h>
#include <dlfcn.h>

#include "interpose/shared/image/span.h"

enum {
    LOWEST_CAPABILITY = 20,
    HIGHEST_CAPABILITY = 299
};

static void add(struct arena *arena, gpu_list *gpus, unsigned capability, const char *model)
{
    LIST_EACH (gpu, gpus)
        if (gpu->capability == capability)
            return;
    *LIST_ADD(arena, gpus) = (struct gpu){capability, arena_copy(arena, model)};
}

static bool take(struct span *rest, const char *text)
{
    bool found = span_starts_with(*rest, text);
    if (found)
        *rest = span_from(*rest, strlen(text));
    return found;
}

/* A GPU has no "a" or "f" suffix, but people copy names such as sm_90a from their build flags. */
static unsigned take_capability(struct span *rest)
{
    (void)(take(rest, "sm_") || take(rest, "sm") || take(rest, "compute_"));
    unsigned capability = span_take_decimal(rest);
    if (take(rest, ".")) {
        size_t before = rest->size;
        unsigned minor = span_take_decimal(rest);
        capability =
            before - rest->size == 1 && capability < HIGHEST_CAPABILITY ? capability * 10 + minor : 0;
    }
    (void)(take(rest, "a") || take(rest, "f"));
    return capability;
}

bool gpus_parse(struct arena *arena, const char *text, gpu_list *gpus)
{
    struct span rest = {(const unsigned char *)text, strlen(text)};
    do {
        unsigned capability = take_capability(&rest);
        if (capability < LOWEST_CAPABILITY || capability > HIGHEST_CAPABILITY)
            return false;
        add(arena, gpus, capability, NULL);
    } while (take(&rest, ","));
    return !rest.size;
}

#define LOOK_UP(library, name) ((__typeof__(name) *)dlsym(library, #name))

/* The driver stays loaded: it starts threads of its own. */
const char *gpus_find(struct arena *arena, gpu_list *gpus)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return "there is no CUDA driver here";
    __auto_type start = LOOK_UP(library, cuInit);
    __auto_type get_device = LOOK_UP(library, cuDeviceGet);
    __auto_type get_name = LOOK_UP(library, cuDeviceGetName);
    __auto_type get_attribute = LOOK_UP(library, cuDeviceGetAttribute);
    if (!start || !get_device || !get_name || !get_attribute)
        return "libcuda.so.1 is not a CUDA driver";
    CUresult result = start(0);
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_NO_DEVICE)
        return arena_printf(arena, "the CUDA driver does not start (error %d)", (int)result);
    CUdevice device;
    for (int i = 0; get_device(&device, i) == CUDA_SUCCESS; i++) {
        char model[256];
        int major, minor;
        if (get_attribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device) == CUDA_SUCCESS &&
            get_attribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device) == CUDA_SUCCESS)
            add(arena, gpus, (unsigned)(major * 10 + minor),
                get_name(model, sizeof model, device) == CUDA_SUCCESS ? model : NULL);
    }
    return gpus->count ? NULL : "the CUDA driver sees no GPU";
}
