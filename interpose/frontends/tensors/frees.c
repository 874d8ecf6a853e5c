#include "interpose/frontends/tensors/frees.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <utlist.h>

#include "interpose/frontends/tensors/scope.h"
#include "interpose/timeline/captures.h"
#include "interpose/timeline/order.h"
#include "interpose/timeline/progress.h"
#include "interpose/timeline/waits.h"

enum {
    MOST_UNFINISHED_PER_POLL = 2
};

static struct tensor *pending GUARDED_BY(main_lock);
static atomic_size_t pending_count;

/* A stream that this thread has made ready for work of ours. */
struct stream_scope {
    enum {
        USE_RUNS,
        USE_CAPTURES,
        USE_OUT_OF_REACH /* it has been destroyed, or is another thread's own */
    } state;
    bool entered;
    struct context_scope context;
};

static bool has_ended(const struct tensor_stream *use) REQUIRES(main_lock)
{
    return use->stream->destroyed || use->stream->key.handle != use->handle ||
           use->stream->context != use->context;
}

static bool is_gone(const struct tensor_stream *use) EXCLUDES(main_lock)
{
    if (use->streams_ended == streams_ended())
        return false;
    lock_take(&main_lock);
    bool gone = has_ended(use);
    lock_drop(&main_lock);
    return gone;
}

/* Natively a free calls nothing, and so is safe on any thread at any time. Ours may put a mark or a scan on
 * the stream, so no capture begins until the stream is left. */
static void enter_stream(const struct tensor_stream *use, struct stream_scope *scope) EXCLUDES(main_lock)
{
    struct stream *stream = use->stream, *found;
    CUcontext current = NULL;
    bool none_open = captures_hold_off();
    bool gone = is_gone(use);
    struct context *context = use->context;
    driver.cuCtxGetCurrent(&current);
    scope->entered = !gone && current != context->handle && contexts_enter(context, &scope->context);
    scope->state = gone || !(scope->entered || current == context->handle) ? USE_OUT_OF_REACH : USE_RUNS;
    if (scope->state != USE_RUNS || (none_open && !use->per_thread))
        return;
    enum stream_state state = streams_find(use->handle, false, &found);
    if (found != stream || state != STREAM_RUNS)
        scope->state = found && found != stream ? USE_OUT_OF_REACH : USE_CAPTURES;
}

static void leave_stream(struct stream_scope *scope) EXCLUDES(main_lock)
{
    if (scope->entered)
        contexts_leave(&scope->context);
    captures_let_begin();
}

/* Work in a capture has no end that could be waited for, so the stream is asked again later. */
static void find_end(struct tensor_stream *use) EXCLUDES(main_lock)
{
    struct stream_scope scope;
    enter_stream(use, &scope);
    lock_take(&main_lock);
    if (scope.state == USE_RUNS)
        use->end = order_advance(use->stream);
    else if (scope.state == USE_OUT_OF_REACH)
        use->end = (struct fence){use->stream, use->stream->launched};
    lock_drop(&main_lock);
    if (scope.state == USE_RUNS)
        progress_ask(use->end, PROGRESS_TO_REUSE);
    leave_stream(&scope);
}

static bool has_finished(struct tensor_stream *use) EXCLUDES(main_lock)
{
    if (!use->end.stream)
        find_end(use);
    lock_take(&main_lock);
    bool finished = use->end.stream && order_passed(use->end);
    lock_drop(&main_lock);
    return finished;
}

/* Where its own stream cannot take the free, that waits until the stream has finished. */
static bool free_in_order(struct tensor *tensor) EXCLUDES(main_lock)
{
    struct stream_scope scope = {.state = USE_OUT_OF_REACH};
    if (tensor->home.stream && tensor->home.stream->context->device == tensor->device) {
        enter_stream(&tensor->home, &scope);
        if (scope.state == USE_RUNS)
            heap_free(job_heap, tensor->key, tensor->home.stream, tensor->free_site);
        leave_stream(&scope);
    }
    if (scope.state != USE_OUT_OF_REACH)
        return scope.state == USE_RUNS;
    if (tensor->home.stream && !has_finished(&tensor->home))
        return false;
    heap_free(job_heap, tensor->key, NULL, tensor->free_site);
    return true;
}

/* For one whose free was put off. */
static void forget(struct tensor *tensor) EXCLUDES(main_lock)
{
    lock_take(&main_lock);
    sites_release(tensor->free_site);
    tensors_destroy(tensor);
    lock_drop(&main_lock);
}

static bool try_to_free(struct tensor *tensor) EXCLUDES(main_lock)
{
    bool finished = !tensor->lost_track || waits_for_context(scope_context(tensor->device)) == CUDA_SUCCESS;
    for (size_t i = 0; i < tensor->recorded_count; i++)
        finished &= has_finished(&tensor->recorded[i]);
    if (finished && tensor->private_pool.pool)
        heap_free_private(job_heap, tensor->key, tensor->free_site);
    return finished && (tensor->private_pool.pool || free_in_order(tensor));
}

static void put_off(struct tensor *tensor) REQUIRES(main_lock)
{
    DL_APPEND(pending, tensor);
    pending_count++;
}

static void take(struct tensor *tensor) REQUIRES(main_lock)
{
    DL_DELETE(pending, tensor);
    pending_count--;
}

OFF_PATH void frees_add(struct tensor *tensor, uint32_t site)
{
    struct scope scope;
    tensor->free_site = site;
    scope_enter(&scope);
    bool freed = try_to_free(tensor);
    scope_leave(&scope);
    lock_take(&main_lock);
    if (freed) {
        tensors_destroy(tensor);
    } else {
        sites_retain(site);
        put_off(tensor);
    }
    lock_drop(&main_lock);
}

/* Most have been used on their own stream alone, which lives and cannot be capturing. */
static bool free_at_once(struct tensor *tensor, uint32_t site) REQUIRES(main_lock)
{
    const struct tensor_stream *home = &tensor->home;
    if (UNLIKELY(tensor->lost_track || tensor->recorded_count || tensor->private_pool.pool ||
                 captures_are_open() || has_ended(home) || home->context->device != tensor->device ||
                 !heap_free_at_once(job_heap, tensor->key, home->stream, site)))
        return false;
    tensors_destroy(tensor);
    return true;
}

struct tensor *frees_begin(uint64_t address, const struct site *site, uint64_t *block)
{
    struct tensor *tensor = tensors_take(address);
    *block = LIKELY(tensor) ? tensor->block : address;
    return UNLIKELY(!tensor || !site) || LIKELY(free_at_once(tensor, site->id)) ? NULL : tensor;
}

void frees_at(uint64_t address, const struct site *site)
{
    lock_take(&main_lock);
    struct tensor *unfinished = frees_begin(address, site, &(uint64_t){0});
    lock_drop(&main_lock);
    if (unfinished)
        frees_add(unfinished, site->id);
}

/* Those that must go on waiting move to the back, so that one slow stream holds up no other. */
static void go_through(size_t most_unfinished) EXCLUDES(main_lock)
{
    for (size_t left = pending_count; left && most_unfinished; left--) {
        lock_take(&main_lock);
        struct tensor *tensor = pending;
        if (tensor)
            take(tensor);
        lock_drop(&main_lock);
        if (!tensor)
            return;
        if (try_to_free(tensor)) {
            forget(tensor);
            continue;
        }
        lock_take(&main_lock);
        put_off(tensor);
        lock_drop(&main_lock);
        most_unfinished--;
    }
}

OFF_PATH static void go_through_in_scope(size_t most_unfinished) EXCLUDES(main_lock)
{
    struct scope scope;
    scope_enter(&scope);
    if (scope_is_at_work())
        go_through(most_unfinished);
    scope_leave(&scope);
}

void frees_poll(void)
{
    if (UNLIKELY(pending_count))
        go_through_in_scope(MOST_UNFINISHED_PER_POLL);
}

void frees_finish(void)
{
    go_through_in_scope(SIZE_MAX);
}

bool frees_wait(const struct device *device)
{
    if (!pending_count)
        return false;
    go_through(SIZE_MAX);
    waits_for_context(scope_context(device));
    go_through(SIZE_MAX);
    return true;
}

struct tensor *frees_then_make(const struct tensor_request *request)
{
    frees_poll();
    struct tensor *tensor = tensors_make(request);
    return !tensor && scope_is_at_work() && frees_wait(request->device) ? tensors_make(request) : tensor;
}

bool frees_release_pool(struct private_key pool)
{
    struct context *context = scope_is_at_work() ? scope_context(pool.pool->device) : NULL;
    if (waits_as_for_free(context) != CUDA_SUCCESS)
        return false;
    frees_finish();
    heap_release_private(job_heap, pool, context, sites_here()->id);
    return true;
}

static struct tensor *take_of_pool(const struct device *device, struct mempool_id id) EXCLUDES(main_lock)
{
    struct tensor *tensor;
    lock_take(&main_lock);
    DL_FOREACH (pending, tensor)
        if (tensors_is_in(tensor, device, id))
            break;
    if (tensor)
        take(tensor);
    lock_drop(&main_lock);
    return tensor;
}

void frees_force(const struct device *device, struct mempool_id id)
{
    for (struct tensor *tensor; (tensor = take_of_pool(device, id)); forget(tensor))
        heap_free_private(job_heap, tensor->key, tensor->free_site);
}
