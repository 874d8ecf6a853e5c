#include "interpose/stacks/parent.h"

#include <stdatomic.h>

#include "interpose/base/time.h"

enum {
    MOST_THREADS = 8
};
/* Python cannot return from one backward() and enter the next in less than this. */
#define SHORTEST_TURNAROUND (40 * MICROSECOND)
/* A thread that found nobody in backward() does not look again sooner. */
#define SEARCH_INTERVAL MILLISECOND

/* These need no lock: a thread is checked against its own frames, and the last site is only a hint. */
static struct {
    _Atomic uintptr_t threads[MOST_THREADS]; /* most recent first */
    const struct site *_Atomic last;
    _Atomic uint64_t count;
} offers;

/* What this thread found when it last looked for the caller of backward(). */
static _Thread_local struct {
    uint64_t key; /* 0 if it found none */
    uint64_t offers_seen, last_call, last_search;
    struct frame_list frames;
    struct python_trail trail;
} caller;

RARE static void put_first(uintptr_t thread)
{
    uintptr_t moving = thread;
    for (size_t i = 0; i < MOST_THREADS && moving; i++)
        if ((moving = atomic_exchange(&offers.threads[i], moving)) == thread)
            break;
}

void parent_offer(uintptr_t thread, const struct site *site)
{
    if (offers.threads[0] != thread)
        put_first(thread);
    atomic_store_explicit(&offers.last, site, memory_order_release);
    atomic_store_explicit(&offers.count, offers.count + 1, memory_order_relaxed);
}

static uint64_t search(const char *const *backward_functions)
{
    struct python_stack stack;
    for (size_t i = 0; i < MOST_THREADS && offers.threads[i]; i++)
        if (python_walk_waiting(offers.threads[i], backward_functions, &stack, &caller.trail)) {
            frames_of_python(&stack, &caller.frames);
            return stack.key;
        }
    return 0;
}

/* Checking the caller's frames takes a system call, which is spared while this thread's calls follow each
 * other too closely for that thread to have moved on. */
OFF_PATH struct parent parent_find(const char *const *backward_functions)
{
    uint64_t count = offers.count;
    if (!count)
        return (struct parent){.origin = ORIGIN_OWN};
    uint64_t now = time_steady();
    bool unbroken = count == caller.offers_seen && now - caller.last_call < SHORTEST_TURNAROUND;
    if (caller.key ? !unbroken && !python_trail_holds(&caller.trail)
                   : now - caller.last_search > SEARCH_INTERVAL) {
        caller.key = search(backward_functions);
        now = caller.last_search = time_steady();
    }
    caller.offers_seen = count;
    caller.last_call = now;
    return caller.key ? (struct parent){caller.key, ORIGIN_BACKWARD}
                      : (struct parent){(uintptr_t)offers.last, ORIGIN_LAST_SEEN};
}

uint64_t parent_frames(struct parent parent, struct frame_list *list)
{
    if (parent.origin == ORIGIN_BACKWARD) {
        *list = caller.frames;
        return caller.key;
    }
    const struct site *last = (const struct site *)(uintptr_t)parent.key;
    lock_take(&main_lock);
    tree_frames(last ? last->python : NULL, list);
    uint64_t key = last && last->python ? last->python_key : 0;
    lock_drop(&main_lock);
    return key;
}
