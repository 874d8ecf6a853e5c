#include "interpose/devices/contexts.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "interpose/base/metadata.h"
#include "interpose/base/time.h"
#include "interpose/journal/journal.h"

static struct context *_Atomic newest;
_Thread_local uint32_t contexts_selected_site;

struct context *contexts_all(void)
{
    return newest;
}

static struct context *last_with(CUcontext handle)
{
    struct context *context = newest;
    while (context && context->handle != handle)
        context = context->next;
    return context;
}

struct context *contexts_known(CUcontext handle)
{
    struct context *context = last_with(handle);
    return context && context->state != CONTEXT_GONE ? context : NULL;
}

struct context *contexts_destroyed(CUcontext handle)
{
    struct context *context = last_with(handle);
    return context && context->state == CONTEXT_GONE ? context : NULL;
}

struct context *contexts_by_id(uint32_t id)
{
    struct context *context = newest;
    while (context && context->id != id)
        context = context->next;
    return context;
}

struct context *contexts_on(const struct device *device)
{
    struct context *context = newest;
    while (context &&
           (context->device != device || context->state != CONTEXT_OPEN || context->owner != context))
        context = context->next;
    return context;
}

static bool make_current(CUcontext handle, bool *pushed)
{
    CUcontext current = NULL;
    *pushed = driver.cuCtxGetCurrent(&current) != CUDA_SUCCESS || current != handle;
    return !*pushed || driver.cuCtxPushCurrent_v2(handle) == CUDA_SUCCESS;
}

static void restore_current(bool pushed)
{
    CUcontext popped;
    if (pushed)
        driver.cuCtxPopCurrent_v2(&popped);
}

static const struct device *device_of(CUcontext handle)
{
    CUdevice index = -1;
    bool pushed;
    if (!make_current(handle, &pushed))
        return NULL;
    CUresult result = driver.cuCtxGetDevice(&index);
    restore_current(pushed);
    return result == CUDA_SUCCESS ? devices_at(index) : NULL;
}

static struct context *add(CUcontext handle, const struct device *device, struct context *owner)
    REQUIRES(main_lock)
{
    struct journal_context record = {.handle = (uintptr_t)handle, .device = (uint32_t)device->index};
    uint32_t id = journal_append(SECTION_CONTEXTS, &record, 1);
    struct context *context = id ? metadata_alloc(sizeof *context) : NULL;
    if (!context) {
        journal_note("The job made more contexts than can be recorded; the later ones are unchecked.");
        return NULL;
    }
    *context = (struct context){
        .handle = handle, .id = id, .device = device, .next = newest, .owner = owner ? owner : context};
    newest = context;
    return context;
}

OFF_PATH struct context *contexts_find(CUcontext handle)
{
    lock_take(&main_lock);
    struct context *context = contexts_known(handle);
    lock_drop(&main_lock);
    const struct device *device = context || !handle ? NULL : device_of(handle);
    if (!device)
        return context;
    lock_take(&main_lock);
    context = contexts_known(handle);
    context = context ? context : add(handle, device, NULL);
    lock_drop(&main_lock);
    return context;
}

void contexts_add_green(CUcontext handle, struct context *primary)
{
    lock_take(&main_lock);
    add(handle, primary->device, primary);
    lock_drop(&main_lock);
}

struct context *contexts_current(void)
{
    CUcontext handle = NULL;
    return driver.cuCtxGetCurrent(&handle) == CUDA_SUCCESS && handle ? contexts_find(handle) : NULL;
}

static void count_scope(struct context *context, int change) EXCLUDES(main_lock)
{
    lock_take(&main_lock);
    context->scopes += (unsigned)change;
    context->owner->scopes += (unsigned)change;
    lock_drop(&main_lock);
}

bool contexts_enter(struct context *context, struct context_scope *scope)
{
    if (!context)
        return false;
    lock_take(&main_lock);
    bool open = context->state == CONTEXT_OPEN && context->owner->state == CONTEXT_OPEN;
    context->scopes += open;
    context->owner->scopes += open;
    lock_drop(&main_lock);
    *scope = (struct context_scope){context, CU_STREAM_CAPTURE_MODE_RELAXED, false};
    if (!open)
        return false;
    if (!make_current(context->handle, &scope->pushed)) {
        count_scope(context, -1);
        return false;
    }
    CUresult result = driver.cuThreadExchangeStreamCaptureMode(&scope->mode);
    if (result != CUDA_SUCCESS) {
        restore_current(scope->pushed);
        count_scope(context, -1);
    }
    return result == CUDA_SUCCESS;
}

void contexts_leave(struct context_scope *scope)
{
    driver.cuThreadExchangeStreamCaptureMode(&scope->mode);
    restore_current(scope->pushed);
    count_scope(scope->context, -1);
}

void contexts_close(struct context *context)
{
    struct deadline deadline = time_deadline(10 * SECOND);
    for (bool busy = true; busy; busy = busy && time_pause(&deadline)) {
        lock_take(&main_lock);
        context->state = CONTEXT_CLOSING;
        busy = context->scopes != 0;
        lock_drop(&main_lock);
    }
}

void contexts_reopen(struct context *context)
{
    lock_take(&main_lock);
    context->state = CONTEXT_OPEN;
    lock_drop(&main_lock);
}

void contexts_forget(struct context *context, uint32_t site)
{
    lock_take(&main_lock);
    for (struct context *each = newest; each; each = each->next)
        if (each->state != CONTEXT_GONE && contexts_covers(context, each)) {
            each->state = CONTEXT_GONE;
            ((struct journal_context *)journal_record(SECTION_CONTEXTS, each->id))->destroyed_site = site;
        }
    lock_drop(&main_lock);
}

void *contexts_pin(size_t size, CUdeviceptr *device_address)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, size, MADV_DONTFORK); /* copy-on-write would part our view from the GPU's */
    if (driver.cuMemHostRegister_v2(
            memory, size, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP) == CUDA_SUCCESS) {
        if (driver.cuMemHostGetDevicePointer_v2(device_address, memory, 0) == CUDA_SUCCESS)
            return memory;
        driver.cuMemHostUnregister(memory);
    }
    munmap(memory, size);
    return NULL;
}
