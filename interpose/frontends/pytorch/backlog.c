#include "interpose/frontends/pytorch/backlog.h"

#include <stdatomic.h>

#include "interpose/base/exceptions.h"
#include "interpose/base/time.h"
#include "interpose/base/turn.h"
#include "interpose/frontends/pytorch/allocate.h"
#include "interpose/frontends/pytorch/profiler.h"
#include "interpose/frontends/tensors/frees.h"
#include "interpose/lifecycle/lifecycle.h"

enum {
    CALM_ALLOCATIONS = 256,
    /* An allocation settles a backlog of this length. A destructor cannot pass an exception on, so a free
     * does only at a greater one. Beyond that there is room to free each tensor that has no block yet. */
    BATCH = 256,
    MOST_FOR_FREES = 4 * BATCH,
    CAPACITY = MOST_FOR_FREES + BATCH
};
#define LONGEST_WAIT (90 * SECOND)

/* Until it has its block, a tensor has a ticket in that place: the index of its call, plus 1. */
struct call {
    uint64_t size; /* 0 for a free */
    CUstream stream;
    uint64_t address; /* of the tensor that awaits the block, if any */
    uint64_t block;   /* a free's may be a ticket */
};

/* Calls are added under main_lock. Those that are there belong to the thread that has the turn. */
static struct {
    atomic_size_t count;
    atomic_uint calm; /* allocations since the last growth */
    atomic_uint pauses;
    const struct device *device GUARDED_BY(main_lock); /* of all the allocations */
    struct turn turn;
    size_t made;
    void *_Atomic allocator;
    struct call calls[CAPACITY];
} backlog;

static bool is_ticket(uint64_t block)
{
    return block - 1 < BATCH;
}

static bool is_open(size_t most)
{
    return backlog.count < most && backlog.calm >= CALM_ALLOCATIONS && !backlog.pauses &&
           !*native.is_tracing && !native.is_profiling();
}

static void add(struct call call) REQUIRES(main_lock)
{
    size_t count = backlog.count;
    backlog.calls[count] = call;
    atomic_store_explicit(&backlog.count, count + 1, memory_order_release);
}

uint64_t backlog_allocate(const struct tensor_request *request)
{
    struct tensor_home home;
    uint64_t address = 0;
    if (UNLIKELY(!is_open(BATCH) || !tensors_find_home(request, &home)))
        return 0;
    lock_take(&main_lock);
    if (LIKELY(backlog.count < BATCH && !backlog.pauses &&
               (backlog.device == request->device || !backlog.device)))
        address = tensors_add_at_once(request, home, backlog.count + 1);
    if (LIKELY(address)) {
        backlog.device = request->device;
        add((struct call){request->size, request->stream, address, 0});
    }
    lock_drop(&main_lock);
    return address;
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
        add((struct call){.block = block});
    lock_drop(&main_lock);
    if (UNLIKELY(unfinished))
        frees_add(unfinished, site->id);
    if (UNLIKELY(!waits)) {
        backlog_settle();
        profiler_delete_block(block, address);
    }
}

struct batch_of_calls {
    size_t first;
    int device_before; /* -1 unless this thread's device was changed */
};

/* An allocation that has thrown has no block. */
static void make(struct call *call, const struct device *device)
{
    uint64_t block = call->block;
    if (is_ticket(block)) {
        backlog.calls[block - 1].address = 0;
        block = backlog.calls[block - 1].block;
    }
    if (call->size)
        call->block = allocate_block(backlog.allocator, device, call->stream, call->size);
    else if (block)
        profiler_delete_block(block, 0);
}

static void make_all(void *data) BLOCKS
{
    struct batch_of_calls *batch = data;
    lock_take(&main_lock);
    size_t end = backlog.count;
    const struct device *device = backlog.device;
    lock_drop(&main_lock);
    if (device && native.current_stream(-1).device_index != device->index)
        batch->device_before = (uint8_t)native.exchange_device(device->index);
    while (backlog.made < end)
        make(&backlog.calls[backlog.made++], device);
}

static void finish(void *data) EXCLUDES(main_lock)
{
    const struct batch_of_calls *batch = data;
    lock_take(&main_lock);
    for (size_t i = batch->first; i < backlog.made; i++)
        if (backlog.calls[i].address)
            tensors_replace_block(backlog.calls[i].address, i + 1, backlog.calls[i].block);
    if (backlog.made == backlog.count) {
        backlog.count = backlog.made = 0;
        backlog.device = NULL;
    }
    lock_drop(&main_lock);
    turn_end(&backlog.turn);
    if (batch->device_before >= 0)
        native.restore_device(batch->device_before);
}

/* A thread that is inside the allocator may hold its lock. */
OFF_PATH static bool try_to_settle(void) BLOCKS
{
    if (lifecycle_in_forked_child() || allocate_device() || !turn_begin(&backlog.turn, LONGEST_WAIT))
        return false;
    exceptions_try_finally(make_all, finish, &(struct batch_of_calls){backlog.made, -1});
    return true;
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
    backlog.allocator = self;
    backlog.calm++;
}

void backlog_note_growth(void)
{
    backlog.calm = 0;
}
