#include "interpose/frontends/pytorch/backlog.h"

#include <stdatomic.h>

#include "interpose/base/arch/arch.h"
#include "interpose/base/exceptions.h"
#include "interpose/base/time.h"
#include "interpose/base/turn.h"
#include "interpose/frontends/pytorch/allocate.h"
#include "interpose/frontends/pytorch/bookkeeper.h"
#include "interpose/frontends/pytorch/profiler.h"
#include "interpose/frontends/tensors/frees.h"
#include "interpose/frontends/tensors/scope.h"
#include "interpose/lifecycle/lifecycle.h"
#include "interpose/timeline/captures.h"

enum {
    CALM_ALLOCATIONS = 256,
    /* A backlog of this length wakes the bookkeeper. If that falls behind, an allocation settles it at the
     * second length. A destructor cannot pass an exception on, so a free does only at the third. Beyond that
     * there is room to free each tensor that has no block yet. */
    BATCH = 2048,
    MOST_FOR_ALLOCATIONS = 3584,
    MOST_FOR_FREES = 4608,
    CAPACITY = MOST_FOR_FREES + MOST_FOR_ALLOCATIONS,
    /* Above this size, a late segment would show in the free memory that the job is told of. */
    LARGEST_WITH_DRIVER = 1 << 20
};
_Static_assert(!(CAPACITY & (CAPACITY - 1)), "distances in the ring are unsigned differences");
#define LONGEST_WAIT (90 * SECOND)

/* Until it has its block, a tensor has a ticket in that place: the index of its call, plus 1. */
struct call {
    uint64_t size; /* 0 for a free */
    CUstream stream;
    uint64_t address; /* of the tensor that awaits the block, if any */
    uint64_t block;   /* a free's may be a ticket */
};

/* Calls are added under main_lock. Those that are there belong to the thread that has the turn. */
LARGE static struct {
    atomic_size_t count;
    size_t next GUARDED_BY(main_lock); /* how many there have been */
    atomic_uint calm;                  /* allocations since the last growth */
    atomic_uint pauses;
    const struct device *device GUARDED_BY(main_lock); /* of all the allocations */
    struct turn turn;
    void *_Atomic allocator;
    _Alignas(ARCH_CACHE_LINE) struct call calls[CAPACITY]; /* a ring */
} backlog;

static struct call *call_at(size_t number)
{
    return &backlog.calls[number % CAPACITY];
}

static uint64_t ticket_for(size_t number)
{
    return number % CAPACITY + 1;
}

static bool is_ticket(uint64_t block)
{
    return block - 1 < CAPACITY;
}

static bool is_open(size_t most)
{
    return backlog.count < most && backlog.calm >= CALM_ALLOCATIONS && !backlog.pauses &&
           !*native.is_tracing && !native.is_profiling();
}

static void add(uint64_t size, CUstream stream, uint64_t address, uint64_t block) REQUIRES(main_lock)
{
    size_t count = backlog.count + 1;
    *call_at(backlog.next++) = (struct call){size, stream, address, block};
    atomic_store_explicit(&backlog.count, count, memory_order_release);
    arch_prefetch_to_write(call_at(backlog.next + 4)); /* the bookkeeper had it last */
    if (UNLIKELY(count == BATCH))
        bookkeeper_wake();
}

static bool admits(const struct tensor_request *request) REQUIRES(main_lock)
{
    return backlog.count < MOST_FOR_ALLOCATIONS && !backlog.pauses &&
           (backlog.device == request->device || !backlog.device);
}

static void add_allocation(const struct tensor_request *request, uint64_t address) REQUIRES(main_lock)
{
    backlog.device = request->device;
    add(request->size, request->stream, address, 0);
}

/* Even a steady loop needs a scan or new paint now and then. */
OFF_PATH static uint64_t allocate_with_driver(const struct tensor_request *request, struct tensor **made)
    EXCLUDES(main_lock)
{
    struct scope scope;
    scope_enter(&scope);
    struct tensor *tensor = tensors_make(request);
    scope_leave(&scope);
    lock_take(&main_lock);
    uint64_t address = tensor && admits(request) ? tensor->key : 0;
    if (address) {
        tensors_add(tensor, ticket_for(backlog.next));
        add_allocation(request, address);
    }
    lock_drop(&main_lock);
    *made = address ? NULL : tensor;
    return address;
}

uint64_t backlog_allocate(const struct tensor_request *request, struct tensor **made)
{
    struct tensor_home home;
    if (UNLIKELY(!is_open(MOST_FOR_ALLOCATIONS) || !tensors_find_home(request, &home)))
        return 0;
    lock_take(&main_lock);
    uint64_t address =
        LIKELY(admits(request)) ? tensors_add_at_once(request, home, ticket_for(backlog.next)) : 0;
    if (LIKELY(address))
        add_allocation(request, address);
    lock_drop(&main_lock);
    return LIKELY(address) || request->size > LARGEST_WITH_DRIVER ? address
                                                                  : allocate_with_driver(request, made);
}

void backlog_free(uint64_t address, const struct site *site)
{
    uint64_t block;
    bool waits = is_open(MOST_FOR_FREES);
    if (UNLIKELY(!waits))
        backlog_settle();
    lock_take(&main_lock);
    struct tensor *unfinished = frees_begin(address, site, &block);
    waits = block != address &&
            (is_ticket(block) || (waits && backlog.count < MOST_FOR_FREES && !backlog.pauses));
    if (LIKELY(waits))
        add(0, NULL, 0, block);
    lock_drop(&main_lock);
    if (UNLIKELY(unfinished))
        frees_add(unfinished, site->id);
    if (UNLIKELY(!waits)) {
        backlog_settle();
        profiler_delete_block(block, address);
    }
}

struct batch_of_calls {
    size_t first, made, end;
    const struct device *device;
    int device_before; /* -1 unless this thread's device was changed */
};

static bool begin(struct batch_of_calls *batch, uint64_t longest_wait) BLOCKS
{
    if (!turn_begin(&backlog.turn, longest_wait))
        return false;
    lock_take(&main_lock);
    size_t first = backlog.next - backlog.count;
    *batch = (struct batch_of_calls){first, first, backlog.next, backlog.device, -1};
    lock_drop(&main_lock);
    return true;
}

/* An allocation that has thrown has no block. */
static void make_next(struct batch_of_calls *batch)
{
    struct call *call = call_at(batch->made++);
    uint64_t block = call->block;
    if (is_ticket(block)) {
        call_at(block - 1)->address = 0;
        block = call_at(block - 1)->block;
    }
    if (call->size)
        call->block = allocate_block(backlog.allocator, batch->device, call->stream, call->size);
    else if (block)
        profiler_delete_block(block, 0);
}

/* The calls that were made leave the ring, so their tickets become blocks: in live tensors, and in the frees
 * that have come since. */
static void finish(void *data) EXCLUDES(main_lock)
{
    const struct batch_of_calls *batch = data;
    lock_take(&main_lock);
    for (size_t i = batch->first; i < batch->made; i++)
        if (call_at(i)->address)
            tensors_replace_block(call_at(i)->address, ticket_for(i), call_at(i)->block);
    for (size_t i = batch->made; i < backlog.next; i++) {
        uint64_t *block = &call_at(i)->block;
        if (is_ticket(*block) && (*block - 1 - batch->first) % CAPACITY < batch->made - batch->first)
            *block = call_at(*block - 1)->block;
    }
    backlog.count = backlog.next - batch->made;
    if (!backlog.count)
        backlog.device = NULL;
    else if (backlog.count >= BATCH && batch->made > batch->first)
        bookkeeper_wake();
    lock_drop(&main_lock);
    turn_end(&backlog.turn);
    if (batch->device_before >= 0)
        native.restore_device(batch->device_before);
}

static void make_all(void *data) BLOCKS
{
    struct batch_of_calls *batch = data;
    if (batch->device && native.current_stream(CURRENT_DEVICE).device_index != batch->device->index)
        batch->device_before = (uint8_t)native.exchange_device(batch->device->index);
    while (batch->made < batch->end)
        make_next(batch);
}

/* A thread that is inside the allocator may hold its lock. */
OFF_PATH static bool try_to_settle(void) BLOCKS
{
    struct batch_of_calls batch;
    if (lifecycle_in_forked_child() || allocate_device() || !begin(&batch, LONGEST_WAIT))
        return false;
    exceptions_try_finally(make_all, finish, &batch);
    return true;
}

/* The stream sanitizer takes the GIL, whose holder may be waiting for our turn. */
static void make_all_untraced(void *data) BLOCKS
{
    struct batch_of_calls *batch = data;
    while (batch->made < batch->end && !*native.is_tracing)
        make_next(batch);
}

/* The allocator takes its device from the current context. Before a new segment it asks about the legacy
 * stream, which fails during a capture. An exception has nowhere to go, but growth ends the calm, so a
 * lasting cause meets the job's next allocation. */
static void settle_as_bookkeeper(void) BLOCKS
{
    struct batch_of_calls batch;
    struct context_scope scope;
    if (!scope_is_at_work() || !begin(&batch, 0))
        return;
    bool none_open = captures_hold_off();
    bool entered = batch.device && contexts_enter(scope_context(batch.device), &scope);
    if (none_open && (entered || !batch.device))
        exceptions_try_catch(make_all_untraced, &batch);
    if (entered)
        contexts_leave(&scope);
    captures_let_begin();
    finish(&batch);
}

void backlog_settle(void)
{
    if (backlog.count)
        try_to_settle();
}

/* A thread that has not seen the pause has added its call by the time that the lock is free. */
void backlog_pause(void)
{
    if (lifecycle_in_forked_child())
        return;
    lock_take(&main_lock);
    backlog.pauses++;
    lock_drop(&main_lock);
    while (backlog.count && try_to_settle())
        continue;
}

void backlog_resume(void)
{
    backlog.pauses--;
}

void backlog_stop(void)
{
    static atomic_bool stopped;
    if (!stopped)
        backlog_pause();
    stopped = true;
}

/* A memory fraction can also come from the allocator's settings. */
void backlog_note_allocation(void *self, const struct device *device)
{
    unsigned calm = backlog.calm;
    if (calm >= CALM_ALLOCATIONS || backlog.pauses)
        return;
    if (!calm &&
        !(native.is_tracing && native.is_profiling && native.exchange_device && native.restore_device &&
          native.memory_fraction && native.memory_fraction(self, device->index) >= 1))
        backlog_stop();
    else if (!calm && scope_is_at_work())
        bookkeeper_start(settle_as_bookkeeper);
    backlog.allocator = self;
    backlog.calm++;
}

void backlog_note_growth(void)
{
    backlog.calm = 0;
}
