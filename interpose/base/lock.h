/* The library's locks. Clang checks the annotations in `make lint`, and the checked library checks the order
 * and the following rule as it runs.
 *
 * No lock is held across a write, a wait, or a driver call that can block, and main_lock across no driver
 * call at all; only the journal's file is grown or put back under it. Work that one thread at a time must do,
 * and that may take long, takes a turn (turn.h) instead.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "interpose/base/hot.h"

#ifdef __clang__
#define THREAD_SAFETY(annotation) __attribute__((annotation))
#else
#define THREAD_SAFETY(annotation)
#endif

/* The variable may be touched only with the lock held. */
#define GUARDED_BY(lock) THREAD_SAFETY(guarded_by(lock))
/* So may what the pointer points to. */
#define POINTEE_GUARDED_BY(lock) THREAD_SAFETY(pt_guarded_by(lock))
/* The caller holds the lock. */
#define REQUIRES(lock) THREAD_SAFETY(requires_capability(lock))
#define REQUIRES_SHARED(lock) THREAD_SAFETY(requires_shared_capability(lock))
/* The caller holds the lock, and the function may drop it for a while: what the caller read before is stale.
 */
#define MAY_DROP(lock) REQUIRES(lock)
/* The caller does not hold the lock. */
#define EXCLUDES(lock) THREAD_SAFETY(locks_excluded(lock))

struct THREAD_SAFETY(capability("lock")) lock {
    pthread_mutex_t mutex;
};

/* Any number of threads may share it, or one may have it alone. */
struct THREAD_SAFETY(capability("lock")) shared_lock {
    pthread_rwlock_t rwlock;
};

/* The lock order: a thread that holds one of these may take only later ones. Each row names the row above.
 * The dynamic loader's own lock comes between unwind_lock and main_lock. */
#define LOCKS(FIRST, NEXT)                                                                                \
    FIRST(lock, server_lock)                    /* starting the descriptor server */                      \
    NEXT(lock, images_lock, server_lock)        /* the table of loaded images, which is slow to search */ \
    NEXT(lock, unmap_lock, images_lock)         /* unmapping in the background */                         \
    NEXT(lock, arena_lock, unmap_lock)          /* mapping and unmapping an arena's chunks */             \
    NEXT(shared_lock, access_lock, arena_lock)  /* shared to map or unmap; alone to open or export */     \
    NEXT(shared_lock, unwind_lock, access_lock) /* shared to unwind; alone to fork */                     \
    NEXT(lock, main_lock, unwind_lock)          /* all other bookkeeping, and the journal */

#define DECLARE_FIRST_LOCK(type, name) extern struct type name;
#define DECLARE_NEXT_LOCK(type, name, above) extern struct type name THREAD_SAFETY(acquired_after(above));
LOCKS(DECLARE_FIRST_LOCK, DECLARE_NEXT_LOCK)

/* The function writes or waits, so the caller holds no lock at all. */
#define FIRST_LOCK_NAME(type, name) name
#define NEXT_LOCK_NAME(type, name, above) , name
#define BLOCKS THREAD_SAFETY(locks_excluded(LOCKS(FIRST_LOCK_NAME, NEXT_LOCK_NAME)))

void lock_take(struct lock *lock) THREAD_SAFETY(acquire_capability(lock));
void lock_drop(struct lock *lock) THREAD_SAFETY(release_capability(lock));
/* For a signal handler, whose own thread may hold the lock: whether it came free within a second. */
bool lock_is_obtainable(struct lock *lock);

void lock_take_shared(struct shared_lock *lock) THREAD_SAFETY(acquire_shared_capability(lock));
void lock_drop_shared(struct shared_lock *lock) THREAD_SAFETY(release_shared_capability(lock));
void lock_take_alone(struct shared_lock *lock) THREAD_SAFETY(acquire_capability(lock));
void lock_drop_alone(struct shared_lock *lock) THREAD_SAFETY(release_capability(lock));

/* The name of the latest lock in the order that this thread holds, or NULL. Only the checked library knows.
 */
const char *lock_innermost_held(void);
