#include "interpose/modules/kernels.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "interpose/base/loader.h"
#include "interpose/base/lock.h"
#include "interpose/base/metadata.h"
#include "interpose/base/settings.h"
#include "interpose/devices/contexts.h"
#include "interpose/journal/journal.h"
#include "interpose/modules/images.h"
#include "interpose/shared/hash.h"

enum {
    RECENT_HANDLE_BITS = 7,
    MOST_PARAMETERS = 8192,
    MOST_PARAMETER_BYTES = 32764
};

static struct handle {
    const void *key;
    bool from_library;     /* it is a CUkernel */
    const void *container; /* the module or library that it came from */
    char *name;            /* NULL unless it was looked up by name */
    CUcontext context;     /* for a library kernel's function, which runs only there */
    bool given;            /* we saw the call that gave it to the job */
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

/* What this thread has found lately, which spares a launch the lock. It is valid until any handle changes. */
static _Thread_local struct recent {
    CUfunction function;
    struct kernel *kernel;
    bool given;
} recent[1 << RECENT_HANDLE_BITS];
static _Thread_local uint64_t changes_seen;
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

static bool same_name(const char *one, const char *other)
{
    return one && other ? strcmp(one, other) == 0 : one == other;
}

static void set_origin(const void *key, bool from_library, const void *container, const char *name,
                       CUcontext context) REQUIRES(main_lock)
{
    char *copy = name ? strdup(name) : NULL;
    struct handle *handle = handle_for(key);
    if (!handle) {
        free(copy);
        return;
    }
    free(handle->name);
    handle->name = copy;
    handle->from_library = from_library;
    handle->container = container;
    handle->context = context;
    handle->given = true;
    handle->kernel = NULL;
}

void kernels_given(const void *handle, bool from_library, const void *container, const char *name)
{
    lock_take(&main_lock);
    set_origin(handle, from_library, container, name, NULL);
    lock_drop(&main_lock);
}

void kernels_given_function(CUfunction function, const void *kernel, CUcontext context)
{
    struct handle *original, *known;
    lock_take(&main_lock);
    TABLE_FIND(handles, &kernel, original);
    TABLE_FIND(handles, &function, known);
    const void *container = original ? original->container : NULL;
    const char *name = original ? original->name : NULL;
    if (!(known && known->container == container && known->context == context &&
          same_name(known->name, name)))
        set_origin(function, false, container, name, context);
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

/* The number of parameters, or why there is none. Unless `expected` is known, the list ends with a call that
 * fails. */
static int ask_parameters(CUfunction handle, bool from_library, int expected,
                          struct image_parameter *parameters)
{
    for (int i = 0; i < MOST_PARAMETERS; i++) {
        size_t offset, size;
        if (i == expected)
            return i;
        CUresult result = from_library
                              ? driver.cuKernelGetParamInfo((CUkernel)handle, (size_t)i, &offset, &size)
                              : driver.cuFuncGetParamInfo(handle, (size_t)i, &offset, &size);
        if (result != CUDA_SUCCESS)
            return result == CUDA_ERROR_INVALID_VALUE ? i
                   : driver_error_is_sticky(result)   ? GPU_LOST
                                                      : NOT_LISTED;
        parameters[i] = (struct image_parameter){(uint32_t)offset, (uint32_t)size};
    }
    return NOT_LISTED;
}

static int ask_count(CUfunction handle, bool from_library)
{
    size_t count;
    CUresult result = from_library ? driver.cuKernelGetParamCount((CUkernel)handle, &count)
                                   : driver.cuFuncGetParamCount(handle, &count);
    return result == CUDA_SUCCESS && count < MOST_PARAMETERS ? (int)count : NOT_LISTED;
}

/* Before CUDA 13.2 only the image gives the count without a call that fails. That may mean decompressing many
 * megabytes, so it is done only if the failure would be logged, or the driver lists no parameters at all. */
static int find_parameters(CUfunction handle, bool from_library, const void *container, unsigned capability,
                           const char *name, struct image_parameter *parameters) EXCLUDES(main_lock)
{
    int expected = ask_count(handle, from_library);
    bool image_first = expected == NOT_LISTED && settings_driver_logs();
    if (image_first)
        expected = images_parameters(container, capability, name, parameters, MOST_PARAMETERS);
    int count = ask_parameters(handle, from_library, expected, parameters);
    return count != NOT_LISTED ? count
           : image_first       ? expected
                               : images_parameters(container, capability, name, parameters, MOST_PARAMETERS);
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

/* The lasting record that is equal to `draft`. */
static struct kernel *intern(const struct kernel *draft, const char *name) REQUIRES(main_lock)
{
    size_t layout_size = draft->count * sizeof *draft->parameters;
    uint64_t key = hash_mix(hash_bytes(draft->image, name, strlen(name)),
                            (uintptr_t)draft->context + draft->from_library + 2UL * draft->layout_known);
    key = hash_bytes(key, draft->parameters, layout_size);
    struct identity *identity;
    TABLE_FIND(identities, &key, identity);
    if (identity)
        return identity->kernel;
    struct kernel *kernel = metadata_alloc(sizeof *kernel + layout_size);
    if (!kernel || !(identity = malloc(sizeof *identity))) {
        metadata_free(kernel, sizeof *kernel + layout_size);
        return NULL;
    }
    memcpy(kernel, draft, sizeof *kernel + layout_size);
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

const struct kernel *kernels_outside_driver(const char *name, size_t size)
{
    struct kernel *draft = with_layout(&(struct image_parameter){0, (uint32_t)size}, 1);
    lock_take(&main_lock);
    const struct kernel *kernel = draft ? intern(draft, name) : NULL;
    lock_drop(&main_lock);
    free(draft);
    return kernel;
}

RARE static struct kernel *learn(CUfunction function, const struct device *device) EXCLUDES(main_lock)
{
    struct handle *handle;
    lock_take(&main_lock);
    TABLE_FIND(handles, &function, handle);
    bool from_library = !handle || handle->from_library;
    lock_drop(&main_lock);
    /* The other kind is tried too: the handle may have been made, or made anew, where we could not see. */
    const char *name = ask_name(function, from_library);
    if (!name && (name = ask_name(function, !from_library)))
        from_library = !from_library;
    from_library &= name != NULL;

    lock_take(&main_lock);
    TABLE_FIND(handles, &function, handle);
    bool named = handle && (!name || !handle->name || strcmp(name, handle->name) == 0);
    char *looked_up = named && handle->name ? strdup(handle->name) : NULL;
    const void *container = named ? handle->container : NULL;
    CUcontext context = named ? handle->context : NULL;
    lock_drop(&main_lock);
    name = name ? name : looked_up;

    struct image_parameter *parameters = name ? malloc(MOST_PARAMETERS * sizeof *parameters) : NULL;
    struct kernel *kernel = NULL;
    if (parameters) {
        container = container ? container : ask_container(function, from_library);
        int count = find_parameters(function, from_library, container, device ? device->capability : 0, name,
                                    parameters);
        kernel = count == GPU_LOST ? NULL : with_layout(parameters, count);
    }
    if (kernel) {
        struct image_facts image = images_describe(container);
        kernel->from_library = from_library;
        kernel->image = image.id;
        kernel->context = context ? context : image.context;
        lock_take(&main_lock);
        struct kernel *draft = kernel;
        kernel = intern(draft, name);
        free(draft);
        if ((handle = handle_for(function))) {
            handle->from_library = from_library;
            handle->given &= named;
            handle->kernel = kernel;
            handle->era = era;
        }
        lock_drop(&main_lock);
    }
    free(parameters);
    free(looked_up);
    return kernel;
}

OFTEN static void remember(struct recent *entry, CUfunction function) EXCLUDES(main_lock)
{
    struct handle *handle;
    lock_take(&main_lock);
    TABLE_FIND(handles, &function, handle);
    if (changes_seen != changes)
        memset(recent, 0, sizeof recent);
    changes_seen = changes;
    *entry = (struct recent){function, handle && handle->era == era ? handle->kernel : NULL,
                             handle && handle->given};
    lock_drop(&main_lock);
}

static struct recent *recent_for(CUfunction function)
{
    return &recent[hash_index((uintptr_t)function, RECENT_HANDLE_BITS)];
}

void kernels_prefetch(CUfunction function)
{
    hot_prefetch(recent_for(function)->kernel, 2 * (size_t)ARCH_CACHE_LINE);
}

/* A runtime that gets its handles through private tables may also unload code that way, and a stale layout
 * would have us read past the job's arguments. */
OFF_PATH static bool still_has_name(CUfunction function, const struct kernel *kernel)
{
    const char *name = kernel->name ? ask_name(function, kernel->from_library) : NULL;
    return !name || strcmp(name, kernel->name) == 0;
}

struct kernel *kernels_find(CUfunction function, const struct device *device)
{
    struct recent *entry = recent_for(function);
    if (UNLIKELY(!function))
        return NULL;
    if (UNLIKELY(entry->function != function || changes_seen != changes))
        remember(entry, function);
    struct kernel *kernel = entry->kernel;
    return LIKELY(kernel && (entry->given || still_has_name(function, kernel))) ? kernel
                                                                                : learn(function, device);
}

RARE CUfunction kernels_function(const struct kernel *kernel, CUfunction handle)
{
    CUfunction function = NULL;
    if (!kernel || !kernel->from_library)
        return handle;
    const struct context *context = contexts_current();
    if (!context || driver.cuKernelGetFunction(&function, (CUkernel)handle) != CUDA_SUCCESS)
        return NULL;
    kernels_given_function(function, handle,
                           context->owner->handle); /* a graph's node may give it back to us */
    return function;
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
