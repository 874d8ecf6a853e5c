#include "tools/replay/rig/lanes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "interpose/shared/saved_inputs.h"

enum {
    /* Driver 580 gives the address that is asked for only to a range of whole units of this size. */
    RESERVATION_GRAIN = 32 << 20,
    LOWEST_HOME = 1 << 30, /* leaves room for a lane below it */
    PATTERN_BYTE = 0x3c,   /* an ordinary positive number in every float format */
    DRIVER_ALIGNMENT = 512
};

static CUresult map(const struct lane *lane, CUdevice device)
{
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {CU_MEM_LOCATION_TYPE_DEVICE, device}};
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle memory;
    uint64_t size = lane->end - lane->start;
    CUresult result = driver.cuMemCreate(&memory, size, &properties, 0);
    if (!result)
        result = driver.cuMemMap(lane->start, size, 0, memory, 0);
    return result ? result : driver.cuMemSetAccess(lane->start, size, &access, 1);
}

/* A lane with the unmapped gaps on its sides. */
struct plot {
    uint64_t start, end;
    struct lane *lane;
};

/* The gap is wider than the padding, so what stayed in the padding cannot jump it once the buffer slides. */
static struct plot plot_at_home(struct lane *lane, const struct launch_buffer *buffer, bool wide)
{
    uint64_t padding = (uint64_t)trial_padding(buffer->size, wide), gap = padding + TRIAL_PAGE;
    uint64_t home = buffer->address < LOWEST_HOME ? buffer->address + LOWEST_HOME : buffer->address;
    *lane = (struct lane){home - home % TRIAL_PAGE - padding,
                          roundup(home + buffer->size, TRIAL_PAGE) + padding, .home = home};
    return (struct plot){lane->start - gap, lane->end + gap, lane};
}

static int by_start(const void *one, const void *other)
{
    const struct plot *a = one, *b = other;
    return (a->start > b->start) - (a->start < b->start);
}

/* One reservation for plots that lie apart and in order. They move together if the driver puts it elsewhere.
 */
static CUresult reserve(const struct plot *plots, size_t count, bool at_home)
{
    uint64_t grain = at_home ? RESERVATION_GRAIN : TRIAL_PAGE;
    uint64_t wanted = plots->start / grain * grain, size = roundup(plots[count - 1].end, grain) - wanted;
    CUdeviceptr base = 0;
    CUresult result =
        at_home ? driver.cuMemAddressReserve(&base, size, TRIAL_PAGE, wanted, 0) : CUDA_ERROR_OUT_OF_MEMORY;
    if (result)
        result = driver.cuMemAddressReserve(&base, size, TRIAL_PAGE, 0, 0);
    for (size_t i = 0; i < count; i++) {
        plots[i].lane->start += base - wanted;
        plots[i].lane->end += base - wanted;
        plots[i].lane->home += base - wanted;
    }
    return result;
}

/* Buffers that were packed too closely for lanes of their own go anywhere, after the others have chosen. */
static CUresult reserve_all(struct lanes *lanes, bool wide)
{
    struct plot apart[LAUNCH_MOST_BUFFERS], crowded[LAUNCH_MOST_BUFFERS];
    size_t count = lanes->launch->buffers.count, apart_count = 0, crowded_count = 0;
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < count; i++)
        apart[i] = plot_at_home(&lanes->items[i], &lanes->launch->buffers.items[i], wide);
    qsort(apart, count, sizeof *apart, by_start);
    for (size_t i = 0; i < count; i++)
        if (apart_count && apart[i].start < apart[apart_count - 1].end)
            crowded[crowded_count++] = apart[i];
        else
            apart[apart_count++] = apart[i];
    for (size_t first = 0, next = 1; !result && first < apart_count; next++)
        if (next == apart_count || apart[next].start >= roundup(apart[next - 1].end, RESERVATION_GRAIN)) {
            result = reserve(apart + first, next - first, true);
            first = next;
        }
    for (size_t i = 0; !result && i < crowded_count; i++)
        result = reserve(&crowded[i], 1, false);
    return result;
}

static CUresult upload(struct lane *lane, const struct launch_buffer *buffer)
{
    if (!buffer->contents)
        return CUDA_SUCCESS;
    CUresult result = driver.cuMemAlloc_v2(&lane->inputs, buffer->size);
    return result ? result : driver.cuMemcpyHtoD_v2(lane->inputs, buffer->contents, buffer->size);
}

CUresult lanes_open(struct lanes *lanes, const struct launch *launch, CUdevice device, bool wide)
{
    lanes->launch = launch;
    CUresult result = reserve_all(lanes, wide);
    for (size_t i = 0; !result && i < launch->buffers.count; i++) {
        result = map(&lanes->items[i], device);
        if (!result)
            result = upload(&lanes->items[i], &launch->buffers.items[i]);
    }
    return result;
}

bool lanes_repoint(const struct lanes *lanes, unsigned char *bytes, size_t size)
{
    bool moved = false;
    for (size_t offset = 0; offset + sizeof(uint64_t) <= size; offset += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, bytes + offset, sizeof word);
        int index = launch_buffer_at(lanes->launch, word);
        uint64_t shift = index < 0 ? 0 : lanes->items[index].at - lanes->launch->buffers.items[index].address;
        word += shift;
        moved |= shift != 0;
        memcpy(bytes + offset, &word, sizeof word);
    }
    return moved;
}

static uint64_t place(const struct lane *lane, uint64_t size, const struct trial *trial, bool chosen)
{
    if (chosen && trial->guarded)
        return trial->side == SIDE_END ? lane->end - (uint64_t)trial->room - size
                                       : lane->start + (uint64_t)trial->room;
    return trial->realigned ? lane->home - lane->home % DRIVER_ALIGNMENT : lane->home;
}

/* Only what is mapped of the buffer. A small one may be a table of pointers. */
static CUresult restore(const struct lanes *lanes, size_t index, bool patterned)
{
    static unsigned char table[SAVED_INPUTS_LARGEST_TABLE];
    const struct lane *lane = &lanes->items[index];
    const struct launch_buffer *buffer = &lanes->launch->buffers.items[index];
    uint64_t from = MAX(lane->at, lane->start), to = MIN(lane->at + buffer->size, lane->end);
    if (from >= to || !(patterned || buffer->contents))
        return CUDA_SUCCESS;
    if (patterned)
        return driver.cuMemsetD8_v2(from, PATTERN_BYTE, to - from);
    if (buffer->size <= sizeof table &&
        lanes_repoint(lanes, memcpy(table, buffer->contents, buffer->size), buffer->size))
        return driver.cuMemcpyHtoD_v2(from, table + (from - lane->at), to - from);
    return driver.cuMemcpyDtoD_v2(from, lane->inputs + (from - lane->at), to - from);
}

static CUresult fill(const struct lanes *lanes, size_t index, const struct trial *trial)
{
    const struct lane *lane = &lanes->items[index];
    bool painted = trial->painted && trial->buffer == (int)index;
    CUresult result = driver.cuMemsetD8_v2(lane->start, painted ? trial->fill : 0, lane->end - lane->start);
    if (result || (painted && trial->painted_over))
        return result;
    if (painted)
        result = driver.cuMemsetD8_v2(lane->at, 0, lanes->launch->buffers.items[index].size);
    return result ? result : restore(lanes, index, trial->patterned);
}

CUresult lanes_arrange(struct lanes *lanes, const struct trial *trial)
{
    const struct launch *launch = lanes->launch;
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < launch->buffers.count; i++)
        lanes->items[i].at =
            place(&lanes->items[i], launch->buffers.items[i].size, trial, trial->buffer == (int)i);
    for (size_t i = 0; !result && i < launch->buffers.count; i++)
        result = fill(lanes, i, trial);
    return result;
}

CUresult lanes_save(struct lanes *lanes)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; !result && i < lanes->launch->buffers.count; i++) {
        struct lane *lane = &lanes->items[i];
        uint64_t size = lanes->launch->buffers.items[i].size;
        if (!lane->saved)
            result = driver.cuMemAlloc_v2(&lane->saved, size);
        if (!result)
            result = driver.cuMemcpyDtoD_v2(lane->saved, lane->at, size);
    }
    return result;
}
