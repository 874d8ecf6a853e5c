#include "interpose/redzones/scanner.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "interpose/base/lock.h"
#include "interpose/journal/journal.h"
#include "interpose/redzones/by_copies.h"
#include "interpose/timeline/order.h"
#include "interpose/timeline/progress.h"
#include "kernels/embedded.h"

struct scanner {
    struct redzone_ring *ring; /* NULL if the context cannot paint */
    CUdeviceptr device_ring;
    CUfunction kernel;
    struct copies *copies;                /* in place of the kernel */
    uint32_t taken GUARDED_BY(main_lock); /* the last ticket read */
};

static CUfunction load_kernel(void)
{
    CUmodule module;
    CUfunction kernel;
    if (embedded_kernels_size && driver.cuModuleLoadData(&module, embedded_kernels) == CUDA_SUCCESS &&
        driver.cuModuleGetFunction(&kernel, module, REDZONE_KERNEL) == CUDA_SUCCESS)
        return kernel;
    journal_note_unlocked(
        embedded_kernels_size
            ? "cufence's kernels do not load on this driver, so redzones are checked by copies, which is "
              "slower."
            : "cufence was built without nvcc, so redzones are checked by copies, which is slower.");
    return NULL;
}

bool scanner_prepare(struct context *context)
{
    struct scanner *scanner = context->owner->scanner ? NULL : calloc(1, sizeof *scanner), *none = NULL;
    if (scanner) {
        scanner->kernel = load_kernel();
        scanner->copies = scanner->kernel ? NULL : by_copies_create();
        if (scanner->kernel || scanner->copies)
            scanner->ring = contexts_pin(sizeof *scanner->ring, &scanner->device_ring);
        if (!scanner->ring)
            journal_note_unlocked("Host memory could not be pinned, so buffers have no redzones.");
        if (!atomic_compare_exchange_strong(&context->owner->scanner, &none, scanner))
            free(scanner);
    }
    return scanner_can_paint(context);
}

bool scanner_is_prepared(const struct context *context)
{
    return context->owner->scanner != NULL;
}

bool scanner_can_paint(const struct context *context)
{
    return context->owner->scanner && context->owner->scanner->ring;
}

static bool launch(const struct scanner *scanner, const struct stream *stream, struct redzone_batch *batch,
                   size_t count)
{
    void *parameters[] = {batch};
    batch->ring = scanner->device_ring;
    return driver.cuLaunchKernel(scanner->kernel, (unsigned)count, 1, 1, REDZONE_THREADS, 1, 1, 0,
                                 stream->key.handle, parameters, NULL) == CUDA_SUCCESS;
}

bool scanner_submit(struct stream *stream, struct redzone_batch *batch, size_t count, bool mark,
                    struct fence *fence)
{
    struct context_scope scope;
    struct by_copies_ticket ticket = {0};
    bool entered = contexts_enter(stream->context, &scope),
         ready = entered && scanner_prepare(stream->context);
    const struct scanner *scanner = stream->context->owner->scanner;
    bool queued = ready && (!count || (scanner->kernel ? launch(scanner, stream, batch, count)
                                                       : by_copies_submit(scanner->copies, scanner->ring,
                                                                          stream, batch, count, &ticket)));
    lock_take(&main_lock);
    *fence = entered ? order_advance(stream) : (struct fence){0};
    if (ticket.count)
        by_copies_submitted(scanner->copies, ticket, *fence);
    lock_drop(&main_lock);
    if (entered) {
        if (mark)
            progress_ask(*fence, PROGRESS_TO_REUSE);
        contexts_leave(&scope);
    }
    return queued;
}

void scanner_capture(const struct stream *stream, struct redzone_batch *batch, size_t count)
{
    struct context_scope scope;
    if (!contexts_enter(stream->context, &scope))
        return;
    if (scanner_prepare(stream->context) && stream->context->owner->scanner->kernel)
        launch(stream->context->owner->scanner, stream, batch, count);
    contexts_leave(&scope);
}

bool scanner_is_kernel(CUfunction function)
{
    for (const struct context *context = contexts_all(); function && context; context = context->next)
        if (scanner_can_paint(context) && context->owner->scanner->kernel == function)
            return true;
    return false;
}

/* The entry that comes next, if it has been written. Tickets that were overwritten are passed over. */
static const struct redzone_damage *next_damage(struct scanner *scanner) REQUIRES(main_lock)
{
    if (!scanner || !scanner->ring)
        return NULL;
    if (scanner->copies)
        by_copies_compare(scanner->copies, scanner->ring);
    const struct redzone_damage *entry = &scanner->ring->entries[scanner->taken % REDZONE_RING_ENTRIES];
    return (int32_t)(__atomic_load_n(&entry->ticket, __ATOMIC_ACQUIRE) - scanner->taken) > 0 ? entry : NULL;
}

bool scanner_has_damage(struct context *context)
{
    return next_damage(context->owner->scanner) != NULL;
}

bool scanner_take(struct context *context, struct redzone_damage *damage)
{
    const struct redzone_damage *entry = next_damage(context->owner->scanner);
    if (!entry)
        return false;
    *damage = *entry;
    context->owner->scanner->taken = damage->ticket;
    return true;
}

void scanner_forget(struct context *context)
{
    struct scanner *scanner = context->owner->scanner;
    lock_take(&main_lock);
    if (scanner && scanner->ring) {
        munmap(scanner->ring, sizeof *scanner->ring);
        by_copies_destroy(scanner->copies);
        scanner->ring = NULL;
    }
    lock_drop(&main_lock);
}
