#include "interpose/base/lock.h"

#include <time.h>

#include "interpose/base/check.h"

/* A lock spins briefly before it sleeps, since the poller takes main_lock often and for very short times. A
 * shared lock lets no new sharer pass a thread that wants it alone. */
#define INITIAL_lock PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP
#define INITIAL_shared_lock PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP
#define DEFINE(type, name, ...) struct type name = {INITIAL_##type};
LOCKS(DEFINE, DEFINE)

static const struct {
    const void *lock;
    const char *name;
} in_order[] = {
#define ROW(type, name, ...) {&name, #name},
    LOCKS(ROW, ROW)};

static _Thread_local unsigned held; /* bit n: the lock in_order[n] */

static unsigned rank_of(const void *lock)
{
    unsigned rank = 0;
    while (in_order[rank].lock != lock)
        rank++;
    return rank;
}

const char *lock_innermost_held(void)
{
    return held ? in_order[31 - __builtin_clz(held)].name : NULL;
}

static void note_taking(const void *lock)
{
    if (!CUFENCE_CHECKED)
        return;
    if (held >> rank_of(lock))
        check_fatal("%s is taken while %s is held", in_order[rank_of(lock)].name, lock_innermost_held());
    held |= 1U << rank_of(lock);
}

static void note_dropping(const void *lock)
{
    if (!CUFENCE_CHECKED)
        return;
    ASSERT(held & 1U << rank_of(lock));
    held &= ~(1U << rank_of(lock));
}

/* The analysis takes these functions at their word, as it cannot see into libc. */
#define TRUSTED THREAD_SAFETY(no_thread_safety_analysis)

void lock_take(struct lock *lock) TRUSTED
{
    note_taking(lock);
    pthread_mutex_lock(&lock->mutex);
}

void lock_drop(struct lock *lock) TRUSTED
{
    note_dropping(lock);
    pthread_mutex_unlock(&lock->mutex);
}

bool lock_is_obtainable(struct lock *lock)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    if (pthread_mutex_timedlock(&lock->mutex, &deadline) != 0)
        return false;
    pthread_mutex_unlock(&lock->mutex);
    return true;
}

void lock_take_shared(struct shared_lock *lock) TRUSTED
{
    note_taking(lock);
    pthread_rwlock_rdlock(&lock->rwlock);
}

void lock_drop_shared(struct shared_lock *lock) TRUSTED
{
    note_dropping(lock);
    pthread_rwlock_unlock(&lock->rwlock);
}

void lock_take_alone(struct shared_lock *lock) TRUSTED
{
    note_taking(lock);
    pthread_rwlock_wrlock(&lock->rwlock);
}

void lock_drop_alone(struct shared_lock *lock) TRUSTED
{
    note_dropping(lock);
    pthread_rwlock_unlock(&lock->rwlock);
}
