#include "tests/sim/range.h"

#include <search.h>
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

static const int LAZY = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

/* Overlapping ranges are equal. */
static int compare(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    if (a->start < b->start)
        return b->start - a->start >= a->size ? -1 : 0;
    return a->start - b->start >= b->size;
}

bool range_add(void **set, struct range *range)
{
    struct range **member = tsearch(range, set, compare);
    return member && *member == range;
}

void range_remove(void **set, struct range *range)
{
    tdelete(range, set, compare);
}

void *range_find(void *const *set, uint64_t start, uint64_t size)
{
    void **member = tfind(&(struct range){start, size}, set, compare);
    return member ? *member : NULL;
}

uint64_t range_round_up(uint64_t size, uint64_t unit)
{
    return (size + unit - 1) / unit * unit;
}

uint64_t range_reserve(uint64_t size, uint64_t alignment, uint64_t hint)
{
    if (size + alignment < size)
        return 0;
    void *mapped = mmap((void *)hint, size + alignment, PROT_NONE, LAZY, -1, 0);
    if (mapped == MAP_FAILED)
        return 0;
    uint64_t start = range_round_up((uint64_t)mapped, alignment), before = start - (uint64_t)mapped;
    if (before)
        munmap(mapped, before);
    range_release(start + size, alignment - before);
    return start;
}

uint8_t *range_back(uint64_t size)
{
    void *mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, LAZY, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    madvise(mapped, size, MADV_NOHUGEPAGE);
    return mapped;
}

bool range_back_by_file(uint8_t *bytes, uint64_t size, int file)
{
    return mmap(bytes, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) != MAP_FAILED;
}

int range_share(uint8_t *bytes, uint64_t size)
{
    int file = memfd_create("simulated GPU", MFD_CLOEXEC);
    if (file < 0 || (write(file, bytes, size) == (ssize_t)size && range_back_by_file(bytes, size, file)))
        return file;
    close(file);
    return -1;
}

void range_release(uint64_t start, uint64_t size)
{
    munmap((void *)start, size);
}
