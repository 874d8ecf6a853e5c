#include "tools/replay/executor/regions.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "interpose/shared/saved_inputs.h"

enum {
    /* Driver 580 gives the address that is asked for only to a range of whole units of this size. */
    RESERVATION_GRAIN = 32 << 20,
    LOWEST_ADDRESS = 1 << 30, /* leaves space for padding and a gap below */
    PATTERN_BYTE = 0x3c,      /* an ordinary positive number in every float format */
    PATTERNS = 4, /* so are the next; a copy between buffers with one pattern would change nothing */
    DRIVER_ALIGNMENT = 512,
    EDITED_AT_ONCE = 1 << 20
};

static CUresult map(const struct region *region, CUdevice device)
{
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device}};
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle memory;
    uint64_t size = region->end - region->start;
    CUresult result = driver.cuMemCreate(&memory, size, &properties, 0);
    if (!result)
        result = driver.cuMemMap(region->start, size, 0, memory, 0);
    return result ? result : driver.cuMemSetAccess(region->start, size, &access, 1);
}

/* A region with the unmapped gaps on its sides. */
struct footprint {
    uint64_t start, end;
    struct region *region;
};

/* The gap is wider than the padding, so an access that stayed in the padding cannot jump the gap when the
 * buffer slides to the region's edge. */
static struct footprint original_footprint(struct region *region, const struct launch_buffer *buffer,
                                           bool wide)
{
    uint64_t padding = (uint64_t)trial_padding(buffer->size, wide), gap = padding + TRIAL_PAGE;
    uint64_t original = buffer->address < LOWEST_ADDRESS ? buffer->address + LOWEST_ADDRESS : buffer->address;
    *region = (struct region){original - original % TRIAL_PAGE - padding,
                              roundup(original + buffer->size, TRIAL_PAGE) + padding, .original = original};
    return (struct footprint){region->start - gap, region->end + gap, region};
}

static int by_start(const void *one, const void *other)
{
    const struct footprint *a = one, *b = other;
    return (a->start > b->start) - (a->start < b->start);
}

/* Makes one reservation for footprints that are sorted and do not overlap. They move together if the driver
 * puts it elsewhere. */
static CUresult reserve(const struct footprint *footprints, size_t count, bool at_original)
{
    uint64_t grain = at_original ? RESERVATION_GRAIN : TRIAL_PAGE;
    uint64_t wanted = footprints->start / grain * grain,
             size = roundup(footprints[count - 1].end, grain) - wanted;
    CUdeviceptr base = 0;
    CUresult result = at_original ? driver.cuMemAddressReserve(&base, size, TRIAL_PAGE, wanted, 0)
                                  : CUDA_ERROR_OUT_OF_MEMORY;
    if (result)
        result = driver.cuMemAddressReserve(&base, size, TRIAL_PAGE, 0, 0);
    for (size_t i = 0; i < count; i++) {
        footprints[i].region->start += base - wanted;
        footprints[i].region->end += base - wanted;
        footprints[i].region->original += base - wanted;
    }
    return result;
}

/* Each buffer gets its address in the job where it can. Those whose footprints would overlap are placed last,
 * anywhere. */
static CUresult reserve_all(struct regions *regions, bool wide)
{
    struct footprint apart[LAUNCH_MOST_BUFFERS], crowded[LAUNCH_MOST_BUFFERS];
    size_t count = regions->launch->buffers.count, apart_count = 0, crowded_count = 0;
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < count; i++)
        apart[i] = original_footprint(&regions->items[i], &regions->launch->buffers.items[i], wide);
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

static CUresult upload(struct region *region, const struct launch_buffer *buffer)
{
    if (!buffer->contents)
        return CUDA_SUCCESS;
    CUresult result = driver.cuMemAlloc_v2(&region->inputs, buffer->size);
    return result ? result : driver.cuMemcpyHtoD_v2(region->inputs, buffer->contents, buffer->size);
}

CUresult regions_open(struct regions *regions, const struct launch *launch, CUdevice device, bool wide)
{
    regions->launch = launch;
    CUresult result = reserve_all(regions, wide);
    for (size_t i = 0; !result && i < launch->buffers.count; i++) {
        result = map(&regions->items[i], device);
        if (!result)
            result = upload(&regions->items[i], &launch->buffers.items[i]);
    }
    return result;
}

bool regions_repoint(const struct regions *regions, unsigned char *bytes, size_t size)
{
    bool moved = false;
    for (size_t offset = 0; offset + sizeof(uint64_t) <= size; offset += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, bytes + offset, sizeof word);
        int index = launch_buffer_at(regions->launch, word);
        uint64_t shift =
            index < 0 ? 0 : regions->items[index].at - regions->launch->buffers.items[index].address;
        word += shift;
        moved |= shift != 0;
        memcpy(bytes + offset, &word, sizeof word);
    }
    return moved;
}

static uint64_t place(const struct region *region, uint64_t size, const struct trial *trial, bool chosen)
{
    if (chosen && trial->guarded)
        return trial->side == SIDE_END ? region->end - (uint64_t)trial->margin - size
                                       : region->start + (uint64_t)trial->margin;
    return trial->realigned ? region->original - region->original % DRIVER_ALIGNMENT : region->original;
}

/* Fills the mapped part of a buffer with its inputs. A small buffer may be a table of pointers, which must
 * follow their buffers. */
static CUresult restore(const struct regions *regions, size_t index, bool patterned)
{
    static unsigned char table[SAVED_INPUTS_LARGEST_TABLE];
    const struct region *region = &regions->items[index];
    const struct launch_buffer *buffer = &regions->launch->buffers.items[index];
    uint64_t from = MAX(region->at, region->start), to = MIN(region->at + buffer->size, region->end);
    if (from >= to || !(patterned || buffer->contents))
        return CUDA_SUCCESS;
    if (patterned)
        return driver.cuMemsetD8_v2(from, (unsigned char)(PATTERN_BYTE + index % PATTERNS), to - from);
    if (buffer->size <= sizeof table &&
        regions_repoint(regions, memcpy(table, buffer->contents, buffer->size), buffer->size))
        return driver.cuMemcpyHtoD_v2(from, table + (from - region->at), to - from);
    return driver.cuMemcpyDtoD_v2(from, region->inputs + (from - region->at), to - from);
}

/* Uploads the parts that the edit changes. The edited buffer is never the guarded one, so it is all mapped.
 */
static CUresult apply_edit(const struct regions *regions, const struct edit *edit)
{
    static unsigned char part[EDITED_AT_ONCE];
    const struct launch_buffer *buffer = &regions->launch->buffers.items[edit->buffer];
    CUresult result = CUDA_SUCCESS;
    for (uint64_t done = 0; !result && done < buffer->size; done += sizeof part) {
        size_t size = MIN(buffer->size - done, sizeof part);
        if (edit_apply(edit, memcpy(part, buffer->contents + done, size), done, size))
            result = driver.cuMemcpyHtoD_v2(regions->items[edit->buffer].at + done, part, size);
    }
    return result;
}

static CUresult fill(const struct regions *regions, size_t index, const struct trial *trial)
{
    const struct region *region = &regions->items[index];
    bool painted = trial->painted && trial->buffer == (int)index;
    CUresult result =
        driver.cuMemsetD8_v2(region->start, painted ? trial->fill : 0, region->end - region->start);
    if (result || (painted && trial->painted_over))
        return result;
    if (painted)
        result = driver.cuMemsetD8_v2(region->at, 0, regions->launch->buffers.items[index].size);
    return result ? result : restore(regions, index, trial->patterned);
}

CUresult regions_arrange(struct regions *regions, const struct trial *trial)
{
    const struct launch *launch = regions->launch;
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < launch->buffers.count; i++)
        regions->items[i].at =
            place(&regions->items[i], launch->buffers.items[i].size, trial, trial->buffer == (int)i);
    for (size_t i = 0; !result && i < launch->buffers.count; i++)
        result = fill(regions, i, trial);
    return result || !trial->edit.width ? result : apply_edit(regions, &trial->edit);
}

CUresult regions_save(struct regions *regions)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; !result && i < regions->launch->buffers.count; i++) {
        struct region *region = &regions->items[i];
        uint64_t size = regions->launch->buffers.items[i].size;
        if (!region->baseline)
            result = driver.cuMemAlloc_v2(&region->baseline, size);
        if (!result)
            result = driver.cuMemcpyDtoD_v2(region->baseline, region->at, size);
    }
    return result;
}
