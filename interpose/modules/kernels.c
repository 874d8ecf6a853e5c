#include "interpose/modules/kernels.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "interpose/base/loader.h"
#include "interpose/base/lock.h"
#include "interpose/base/metadata.h"
#include "interpose/journal/journal.h"
#include "interpose/modules/images.h"
#include "interpose/shared/hash.h"

enum {
    RECENT_HANDLES = 64,
    MOST_PARAMETERS = 8192,
    MOST_PARAMETER_BYTES = 32764
};

static struct handle {
    const void *key;
    const void *container; /* the module or library in which it was looked up */
    char *name;            /* and under what name */
    CUcontext context;     /* for a library kernel's function, which runs only there */
    struct kernel *kernel;
    uint64_t era;
    UT_hash_handle hh;
} * handles GUARDED_BY(main_lock);

/* Equal kernels share one record, so reloading the same code costs nothing. */
static struct identity {
    uint64_t key;
    struct kernel *kernel;
    UT_hash_handle hh;
} * identities GUARDED_BY(main_lock);

static struct kernel *newest GUARDED_BY(main_lock);
static uint64_t era GUARDED_BY(main_lock); /* how often the handles have been forgotten */

/* What this thread has found lately, which spares a launch the lock. An entry is valid until any handle
 * changes. */
static _Thread_local struct recent {
    CUfunction function;
    struct kernel *kernel;
    uint64_t changes;
} recent[RECENT_HANDLES];
static _Atomic uint64_t changes;

/* For a caller that is going to change it. */
static struct handle *handle_for(const void *key) REQUIRES(main_lock)
{
    struct handle *handle;
    changes++;
    TABLE_FIND(handles, &key, handle);
    if (!handle && (handle = metadata_alloc(sizeof *handle))) {
        handle->key = key;
        TABLE_ADD(handles, handle);
    }
    return handle;
}

static void set_name(const void *key, const void *container, const char *name, CUcontext context)
    REQUIRES(main_lock)
{
    char *copy = name ? strdup(name) : NULL;
    struct handle *handle = handle_for(key);
    if (!handle) {
        free(copy);
        return;
    }
    free(handle->name);
    handle->name = copy;
    handle->container = container;
    handle->context = context;
    handle->kernel = NULL;
}

void kernels_named(const void *handle, const void *container, const char *name)
{
    lock_take(&main_lock);
    set_name(handle, container, name, NULL);
    lock_drop(&main_lock);
}

void kernels_named_like(const void *handle, const void *kernel, CUcontext context)
{
    struct handle *original, *known;
    lock_take(&main_lock);
    TABLE_FIND(handles, &kernel, original);
    TABLE_FIND(handles, &handle, known);
    if (original && original->name &&
        !(known && known->container == original->container && known->context == context && known->name &&
          !strcmp(known->name, original->name)))
        set_name(handle, original->container, original->name, context);
    lock_drop(&main_lock);
}

void kernels_forget_handles(void)
{
    lock_take(&main_lock);
    era++;
    changes++;
    lock_drop(&main_lock);
}

/* Each query answers for one kind of handle only (driver 580). */
static const char *ask_name(CUfunction handle, bool from_library)
{
    const char *name = NULL;
    CUresult result =
        from_library ? driver.cuKernelGetName(&name, (CUkernel)handle) : driver.cuFuncGetName(&name, handle);
    return result == CUDA_SUCCESS ? name : NULL;
}

enum {
    NOT_LISTED = -1,
    GPU_LOST = -2
};

/* The number of parameters, or why there is none. */
static int ask_parameters(CUfunction handle, bool from_library, struct image_parameter *parameters)
{
    for (size_t i = 0; i < MOST_PARAMETERS; i++) {
        size_t offset, size;
        CUresult result = from_library ? driver.cuKernelGetParamInfo((CUkernel)handle, i, &offset, &size)
                                       : driver.cuFuncGetParamInfo(handle, i, &offset, &size);
        if (result != CUDA_SUCCESS)
            return result == CUDA_ERROR_INVALID_VALUE ? (int)i
                   : driver_error_is_sticky(result)   ? GPU_LOST
                                                      : NOT_LISTED;
        parameters[i] = (struct image_parameter){(uint32_t)offset, (uint32_t)size};
    }
    return NOT_LISTED;
}

static const void *ask_container(CUfunction handle, bool from_library)
{
    CUlibrary library = NULL;
    CUmodule module = NULL;
    if (from_library)
        return driver.cuKernelGetLibrary(&library, (CUkernel)handle) == CUDA_SUCCESS ? library : NULL;
    return driver.cuFuncGetModule(&module, handle) == CUDA_SUCCESS ? module : NULL;
}

static struct kernel *with_layout(const struct image_parameter *parameters, int count)
{
    if (count > MOST_PARAMETERS)
        count = -1;
    for (int i = 0; i < count; i++)
        if ((uint64_t)parameters[i].offset + parameters[i].size > MOST_PARAMETER_BYTES)
            count = -1;
    struct kernel *kernel =
        calloc(1, sizeof *kernel + (size_t)(count > 0 ? count : 0) * sizeof *kernel->parameters);
    if (!kernel || count < 0)
        return kernel;
    kernel->layout_known = true;
    kernel->count = (uint32_t)count;
    for (int i = 0; i < count; i++) {
        kernel->parameters[i] =
            (struct journal_parameter){(uint16_t)parameters[i].offset, (uint16_t)parameters[i].size};
        if (parameters[i].offset + parameters[i].size > kernel->size)
            kernel->size = parameters[i].offset + parameters[i].size;
    }
    return kernel;
}

/* Takes over `kernel`. */
static struct kernel *intern(struct kernel *kernel, const char *name) REQUIRES(main_lock)
{
    uint64_t key = hash_mix(hash_bytes(kernel->image, name, strlen(name)),
                            (uintptr_t)kernel->context + kernel->from_library + 2UL * kernel->layout_known);
    key = hash_bytes(key, kernel->parameters, kernel->count * sizeof *kernel->parameters);
    struct identity *identity;
    TABLE_FIND(identities, &key, identity);
    if (identity || !(identity = malloc(sizeof *identity))) {
        free(kernel);
        return identity ? identity->kernel : NULL;
    }
    struct journal_kernel record = {journal_string(name), kernel->image, 0, kernel->count};
    if (kernel->layout_known)
        record.layout = journal_append(SECTION_LAYOUTS, kernel->parameters, kernel->count);
    else
        journal_note("The arguments of some kernels could not be read; this driver cannot list them.");
    kernel->id = journal_append(SECTION_KERNELS, &record, 1);
    kernel->name = record.name ? journal_text(record.name) : strdup(name);
    kernel->older = newest;
    newest = kernel;
    *identity = (struct identity){.key = key, .kernel = kernel};
    TABLE_ADD(identities, identity);
    return kernel;
}

__attribute__((cold)) static struct kernel *learn(CUfunction function, const struct device *device)
    EXCLUDES(main_lock)
{
    const char *name = ask_name(function, true);
    bool from_library = name != NULL;
    name = name ? name : ask_name(function, false);

    struct handle *handle;
    lock_take(&main_lock);
    TABLE_FIND(handles, &function, handle);
    bool named = handle && handle->name && (!name || strcmp(name, handle->name) == 0);
    char *looked_up = named ? strdup(handle->name) : NULL;
    const void *container = named ? handle->container : NULL;
    CUcontext context = named ? handle->context : NULL;
    lock_drop(&main_lock);
    name = name ? name : looked_up;

    struct image_parameter *parameters = name ? malloc(MOST_PARAMETERS * sizeof *parameters) : NULL;
    struct kernel *kernel = NULL;
    if (parameters) {
        container = container ? container : ask_container(function, from_library);
        int count = ask_parameters(function, from_library, parameters);
        if (count == NOT_LISTED)
            count = images_parameters(container, device ? device->capability : 0, name, parameters,
                                      MOST_PARAMETERS);
        kernel = count == GPU_LOST ? NULL : with_layout(parameters, count);
    }
    if (kernel) {
        struct image_facts image = images_describe(container);
        kernel->from_library = from_library;
        kernel->image = image.id;
        kernel->context = context ? context : image.context;
        lock_take(&main_lock);
        kernel = intern(kernel, name);
        if ((handle = handle_for(function))) {
            handle->kernel = kernel;
            handle->era = era;
        }
        lock_drop(&main_lock);
    }
    free(parameters);
    free(looked_up);
    return kernel;
}

static struct kernel *look_up(CUfunction function) EXCLUDES(main_lock)
{
    struct recent *entry = &recent[hash_mix(0, (uintptr_t)function) % RECENT_HANDLES];
    if (entry->function == function && entry->changes == changes)
        return entry->kernel;
    struct handle *handle;
    lock_take(&main_lock);
    TABLE_FIND(handles, &function, handle);
    *entry = (struct recent){function, handle && handle->era == era ? handle->kernel : NULL, changes};
    lock_drop(&main_lock);
    return entry->kernel;
}

struct kernel *kernels_find(CUfunction function, const struct device *device)
{
    if (!function)
        return NULL;
    struct kernel *kernel = look_up(function);
    /* A runtime can unload code through private tables, and a stale layout would have us read past the job's
     * arguments. */
    const char *name = kernel && kernel->name ? ask_name(function, kernel->from_library) : NULL;
    return kernel && (!name || strcmp(name, kernel->name) == 0) ? kernel : learn(function, device);
}

CUfunction kernels_function(const struct kernel *kernel, CUfunction handle)
{
    CUfunction function = NULL;
    if (!kernel || !kernel->from_library)
        return handle;
    return driver.cuKernelGetFunction(&function, (CUkernel)handle) == CUDA_SUCCESS ? function : NULL;
}

/* No call gives a kernel's address, but the driver keeps it in the CUfunction (104 bytes in, on 580). So take
 * the nearest aligned word below the address; the report checks the offset against the kernel's size. */
const struct kernel *kernels_at(uint64_t pc, uint64_t *offset)
{
    enum {
        WORDS = 32,
        CODE_ALIGNMENT = 128,
        LONGEST_KERNEL = 4 << 20
    };
    const struct kernel *nearest = NULL;
    *offset = LONGEST_KERNEL;
    for (const struct kernel *kernel = newest; kernel; kernel = kernel->older) {
        uint64_t words[WORDS];
        if (!kernel->function || !loader_peek(words, (uintptr_t)kernel->function, sizeof words))
            continue;
        for (size_t i = 0; i < WORDS; i++)
            if (words[i] && words[i] % CODE_ALIGNMENT == 0 && pc - words[i] < *offset) {
                *offset = pc - words[i];
                nearest = kernel;
            }
    }
    return nearest;
}
