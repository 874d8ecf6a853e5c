#include "interpose/stacks/parent.h"

#include <stdatomic.h>

#include "interpose/base/time.h"
#include "interpose/shared/journal/format.h"

enum {
    MOST_THREADS = 8
};
/* Python cannot return from one backward() and enter the next in less than this. */
#define SHORTEST_TURNAROUND (40 * MICROSECOND)
/* A thread that found nobody in backward() does not look again sooner. */
#define SEARCH_INTERVAL MILLISECOND

/* Read and written without a lock: whatever is read here is checked against the thread itself, or is only a
 * hint. */
static struct {
    _Atomic uintptr_t threads[MOST_THREADS]; /* most recent first */
    const struct stack *_Atomic last;
    _Atomic uint64_t count;
} offers;

static _Thread_local struct {
    const struct stack *caller;
    struct python_trail trail;
    uint64_t offers_seen, last_call, last_search;
} mine;

static void put_first(uintptr_t thread)
{
    uintptr_t moving = thread;
    for (size_t i = 0; i < MOST_THREADS && moving; i++)
        if ((moving = atomic_exchange(&offers.threads[i], moving)) == thread)
            break;
}

void parent_offer(uintptr_t thread, const struct stack *stack)
{
    if (offers.threads[0] != thread)
        put_first(thread);
    atomic_store_explicit(&offers.last, stack, memory_order_release);
    atomic_store_explicit(&offers.count, offers.count + 1, memory_order_relaxed);
}

static const struct stack *search(void)
{
    struct python_stack stack;
    for (size_t i = 0; i < MOST_THREADS && offers.threads[i]; i++)
        if (python_walk_backward_caller(offers.threads[i], &stack, &mine.trail))
            return interned_python(&stack);
    return NULL;
}

const struct stack *parent_stack(uint32_t *origin)
{
    uint64_t count = offers.count;
    if (!count)
        return NULL;
    uint64_t now = time_steady();
    bool unbroken = count == mine.offers_seen && now - mine.last_call < SHORTEST_TURNAROUND;
    if (mine.caller ? !unbroken && !python_trail_holds(&mine.trail)
                    : now - mine.last_search > SEARCH_INTERVAL) {
        mine.caller = search();
        now = mine.last_search = time_steady();
    }
    mine.offers_seen = count;
    mine.last_call = now;
    *origin = mine.caller ? ORIGIN_BACKWARD : ORIGIN_LAST_SEEN;
    return mine.caller ? mine.caller : offers.last;
}
