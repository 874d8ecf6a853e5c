#include "interpose/stacks/unwind_cache.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

#include "interpose/base/lock.h"
#include "interpose/base/metadata.h"
#include "interpose/shared/hash.h"
#include "interpose/stacks/native.h"

enum {
    SETS = 256,
    WAYS = 32 /* in autograd's threads, many stacks have the same key and depth */
};

/* With the depth that is usual under Python, it takes two cache lines. */
struct entry {
    uint64_t key; /* takes in the frame's address */
    void *value;
    /* Jobs run in loops, so the stack that came after this one will probably do so again. */
    struct entry *follower;
    const void *followers_value;
    uint32_t evictions; /* the follower is good while that count stands */
    uint32_t sum;       /* of the return addresses */
    uint32_t count;
    struct {
        uint16_t distance; /* in words, from the frame or the one before */
        uint16_t address;  /* its lowest bits */
    } returns[];
};

struct table {
    struct entry *sets[SETS][WAYS]; /* newest first */
};

static _Thread_local struct table *cache;
static _Thread_local struct entry *last_found;
static _Thread_local uint32_t evictions;
static pthread_key_t at_thread_exit;
static bool has_key;

/* It stops at the first difference, so it never reads beyond the frames that are really there. */
__attribute__((no_sanitize("address", "thread"))) static bool matches(const struct entry *entry, uint64_t key,
                                                                      const uintptr_t *word)
{
    uint32_t sum = 0;
    if (UNLIKELY(entry->key != key))
        return false;
#pragma GCC unroll 3
    for (size_t i = 0; i < entry->count; i++) {
        word += entry->returns[i].distance;
        if (UNLIKELY((uint16_t)*word != entry->returns[i].address))
            return false;
        sum += (uint32_t)*word;
    }
    return sum == entry->sum;
}

OFTEN static struct entry *search(uint64_t key, const void *frame)
{
    struct entry **set = cache ? cache->sets[key % SETS] : NULL;
    for (size_t way = 0; set && way < WAYS && set[way]; way++)
        if (matches(set[way], key, frame)) {
            if (last_found) {
                last_found->follower = set[way];
                last_found->followers_value = set[way]->value;
                last_found->evictions = evictions;
            }
            return set[way];
        }
    return NULL;
}

void *unwind_cache_find(uint64_t key, const void *frame)
{
    struct entry *entry =
        LIKELY(last_found && last_found->evictions == evictions) ? last_found->follower : NULL;
    key = hash_mix(key, (uintptr_t)frame);
    if (UNLIKELY(!entry || !matches(entry, key, frame)))
        entry = search(key, frame);
    if (UNLIKELY(!(last_found = entry)))
        return NULL;
    hot_prefetch(entry->follower, 2 * (size_t)ARCH_CACHE_LINE);
    hot_prefetch(entry->followers_value, 1);
    return entry->value;
}

static size_t size_for(size_t count)
{
    return sizeof(struct entry) + count * sizeof *((struct entry *)NULL)->returns;
}

static void forget(struct entry *entry)
{
    if (!entry)
        return;
    last_found = NULL;
    evictions++;
    lock_take(&main_lock);
    metadata_free(entry, size_for(entry->count));
    lock_drop(&main_lock);
}

static void forget_all(void *unused)
{
    (void)unused;
    for (size_t set = 0; set < SETS; set++)
        for (size_t way = 0; way < WAYS; way++)
            forget(cache->sets[set][way]);
    free(cache);
    cache = NULL;
}

/* In a forked child, the lock may belong to a thread that is not there. */
static void forget_this_thread(void)
{
    pthread_setspecific(at_thread_exit, NULL);
}

static void make_key(void)
{
    has_key = pthread_key_create(&at_thread_exit, forget_all) == 0;
    if (has_key)
        pthread_atfork(NULL, NULL, forget_this_thread);
}

RARE void unwind_cache_add(uint64_t key, const void *frame, size_t count, void *value)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const uintptr_t *places[NATIVE_MOST_FRAMES];
    pthread_once(&once, make_key);
    if (!cache && has_key && (cache = calloc(1, sizeof *cache)))
        pthread_setspecific(at_thread_exit, cache);
    if (!cache || (count && !(count = native_find_returns(frame, places, count))))
        return;
    lock_take(&main_lock);
    struct entry *entry = metadata_alloc(size_for(count));
    lock_drop(&main_lock);
    if (!entry)
        return;
    *entry = (struct entry){.key = hash_mix(key, (uintptr_t)frame), .value = value, .count = (uint32_t)count};
    for (size_t i = 0; i < count; i++) {
        ptrdiff_t distance = places[i] - (i ? places[i - 1] : (const uintptr_t *)frame);
        if (distance != (uint16_t)distance) {
            forget(entry);
            return;
        }
        entry->returns[i].distance = (uint16_t)distance;
        entry->returns[i].address = (uint16_t)*places[i];
        entry->sum += (uint32_t)*places[i];
    }
    struct entry **set = cache->sets[entry->key % SETS];
    forget(set[WAYS - 1]);
    memmove(set + 1, set, (WAYS - 1) * sizeof *set);
    set[0] = entry;
}
