#include "interpose/base/metadata.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "interpose/base/arch/arch.h"
#include "interpose/base/numbers.h"

enum {
    CHUNK = ARCH_HUGE_PAGE,
#ifdef __SANITIZE_ADDRESS__
    MOST_LINES = 0, /* the sanitizer can check only what comes from malloc */
#else
    MOST_LINES = 8,
#endif
};

_Thread_local bool metadata_avoid_malloc;

static struct free_record {
    struct free_record *next;
} * free_lists[MOST_LINES + 1] GUARDED_BY(main_lock); /* by size in cache lines */

OFF_PATH static void *cut(size_t size) REQUIRES(main_lock)
{
    static char *rest;
    static size_t left;
    if (left < size) {
        char *chunk = aligned_alloc(CHUNK, CHUNK);
        if (!chunk)
            return NULL;
        madvise(chunk, CHUNK, MADV_HUGEPAGE);
        rest = chunk;
        left = CHUNK;
    }
    left -= size;
    rest += size;
    return rest - size;
}

void *metadata_alloc_lasting(size_t size)
{
    if (UNLIKELY(metadata_avoid_malloc))
        return NULL;
    void *record = MOST_LINES ? cut(round_up(size, ARCH_CACHE_LINE)) : malloc(size);
    return record ? memset(record, 0, size) : NULL;
}

void *metadata_alloc(size_t size)
{
    size_t lines = (size + ARCH_CACHE_LINE - 1) / ARCH_CACHE_LINE;
    if (UNLIKELY(metadata_avoid_malloc))
        return NULL;
    if (size > (size_t)MOST_LINES * ARCH_CACHE_LINE)
        return calloc(1, size);
    struct free_record *record = free_lists[lines];
    if (LIKELY(record))
        free_lists[lines] = record->next;
    else
        record = cut(lines * ARCH_CACHE_LINE);
    return record ? memset(record, 0, size) : NULL;
}

void metadata_free(void *record, size_t size)
{
    size_t lines = (size + ARCH_CACHE_LINE - 1) / ARCH_CACHE_LINE;
    if (!record || size > (size_t)MOST_LINES * ARCH_CACHE_LINE) {
        free(record);
        return;
    }
    *(struct free_record *)record = (struct free_record){free_lists[lines]};
    free_lists[lines] = record;
}
