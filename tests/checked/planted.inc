/* Planted mistakes with locks. `make lint-locks` fails unless the compiler reports each one, on its line. */
#include "interpose/base/log.h"
#include "interpose/heap/slot.h"
#include "interpose/journal/journal.h"

void plant(struct heap *heap, struct slot *slot, bool early);

void plant(struct heap *heap, struct slot *slot, bool early)
{
    slot_move(slot, SLOT_CACHED); /* expected-warning {{'slot_move' requires holding lock 'main_lock'}} */
    slot->graph_references++;     /* expected-warning {{'graph_references' requires holding lock}} */
    journal->launches++;          /* expected-warning {{'journal' requires holding lock}} */

    lock_take(&main_lock);
    log_line("a write");     /* expected-warning {{cannot call function 'log_line' while lock 'main_lock' is held}} */
    heap_trim_idle(heap);    /* expected-warning {{cannot call function 'heap_trim_idle' while lock}} */
    lock_take(&images_lock); /* expected-warning {{'images_lock' must be acquired before 'main_lock'}} */
    lock_drop(&images_lock);
    lock_drop(&main_lock);

    lock_take(&unmap_lock); /* expected-note {{acquired here}} */
    if (!early)
        lock_drop(&unmap_lock);
} /* expected-warning {{'unmap_lock' is not held on every path}} */
