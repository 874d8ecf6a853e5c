#include "interpose/base/metadata.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    LINE = 64,
    CHUNK = 2 << 20, /* a huge page */
#ifdef __SANITIZE_ADDRESS__
    MOST_LINES = 0, /* the sanitizer can check only what comes from malloc */
#else
    MOST_LINES = 8,
#endif
};

static struct vacancy {
    struct vacancy *next;
} * vacancies[MOST_LINES + 1]; /* by size in lines */

static void *cut(size_t size)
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

void *metadata_alloc(size_t size)
{
    size_t lines = (size + LINE - 1) / LINE;
    if (size > (size_t)MOST_LINES * LINE)
        return calloc(1, size);
    struct vacancy *record = vacancies[lines];
    if (record)
        vacancies[lines] = record->next;
    else
        record = cut(lines * LINE);
    return record ? memset(record, 0, size) : NULL;
}

void metadata_free(void *record, size_t size)
{
    size_t lines = (size + LINE - 1) / LINE;
    if (!record || size > (size_t)MOST_LINES * LINE) {
        free(record);
        return;
    }
    *(struct vacancy *)record = (struct vacancy){vacancies[lines]};
    vacancies[lines] = record;
}
