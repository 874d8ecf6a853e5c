#include "interpose/frontends/paddle/system.h"

#include "interpose/base/hot.h"
#include "interpose/frontends/frameworks.h"
#include "interpose/frontends/tensors/frees.h"
#include "interpose/frontends/tensors/scope.h"
#include "interpose/timeline/captures.h"
#include "interpose/timeline/order.h"
#include "interpose/timeline/waits.h"

#define LONGEST_WAIT (3600 * SECOND)

atomic_bool system_is_chosen;

static struct home {
    struct stream *stream;
    struct fence ready;  /* the live tensors' memory is theirs from here on */
    unsigned allocating; /* threads that are about to move that point */
} homes[JOURNAL_MOST_DEVICES] GUARDED_BY(main_lock);

/* Its address tells these tensors from another framework's. */
static const char block;

void cufence_paddle_system_allocator(void)
{
    heap_stand_in(job_heap);
    system_is_chosen = true;
}

static bool is_paddles(const struct site *site)
{
    return site->allocator == &paddle_framework.allocator;
}

uint64_t system_allocate(struct context *context, uint64_t size)
{
    struct site *site = sites_here();
    if (!size || !is_paddles(site) || !scope_is_at_work() || captures_are_open())
        return 0;
    lock_take(&main_lock);
    struct home *home = &homes[context->device->index];
    struct stream *stream = home->stream;
    bool usable = stream && !stream->destroyed && !stream->key.thread && stream->context == context;
    struct tensor_request request = {context->device, usable ? stream->key.handle : NULL, .size = size,
                                     .alignment = site->allocator->alignment, .site = site};
    home->allocating += usable;
    lock_drop(&main_lock);
    if (!usable)
        return 0;
    struct tensor *tensor = frees_then_make(&request);
    uint64_t address = tensor ? tensor->key : 0;
    lock_take(&main_lock);
    if (tensor)
        tensors_add(tensor, (uintptr_t)&block);
    home->ready = (struct fence){stream, stream->tick};
    home->allocating--;
    lock_drop(&main_lock);
    return address;
}

bool system_free(uint64_t address)
{
    if (tensors_block(address) != (uintptr_t)&block)
        return false;
    tensors_record_busy_streams(address, NULL);
    frees_at(address, scope_is_at_work() ? sites_here_in_python() : NULL);
    return true;
}

static void wait_until_ready(const struct home *home, const struct stream *stream) EXCLUDES(main_lock)
{
    lock_take(&main_lock);
    struct fence ready = home->ready;
    bool is_ordered = order_before(ready, stream) || order_implied(ready, stream);
    lock_drop(&main_lock);
    struct deadline deadline = time_deadline(LONGEST_WAIT);
    if (!is_ordered)
        waits_while_pending(ready, &deadline);
}

/* A home is left only once it has come to `ready`, so one fence covers all that was allocated on a device. */
OFF_PATH void system_before_work(struct stream *stream, const struct site *site, bool is_kernel)
{
    for (int index = 0; index < devices_count(); index++)
        wait_until_ready(&homes[index], stream);
    if (!is_kernel || !is_paddles(site))
        return;
    struct home *home = &homes[stream->context->device->index];
    lock_take(&main_lock);
    if (home->stream != stream && order_passed(home->ready) && !home->allocating)
        home->stream = stream;
    lock_drop(&main_lock);
}
