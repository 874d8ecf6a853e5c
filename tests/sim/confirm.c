#include "tests/sim/confirm.h"

#include <stdio.h>
#include <sys/param.h>

#include "kernels/reference.h"
#include "tests/sim/memory.h"

static void note_differences(struct reference_difference *all, uint64_t offset, const uint8_t *one,
                             const uint8_t *other, uint64_t size)
{
    if (memcmp(one, other, size) == 0)
        return;
    for (uint64_t i = 0; i < size; i++)
        if (one[i] != other[i]) {
            all->first = MIN(all->first, offset + i);
            all->end = offset + i + 1;
            all->count++;
        }
}

static bool compare(const struct task *task)
{
    const struct context *context = task->work.context;
    const struct reference_compare *job = (const void *)task->work.bytes;
    uint8_t filled[4096];
    memset(filled, (int)job->fill, sizeof filled);
    struct reference_difference *all =
        (void *)mmu_translate(context, job->difference, &(uint64_t){sizeof *all}, ACCESS_ATOMIC);
    for (uint64_t done = 0, part; all && done < job->size; done += part) {
        part = MIN(job->size - done, sizeof filled);
        const uint8_t *one = mmu_translate(context, job->one + done, &part, ACCESS_READ);
        const uint8_t *other =
            job->other ? mmu_translate(context, job->other + done, &part, ACCESS_READ) : filled;
        if (!one || !other)
            return false;
        note_differences(all, done, one, other, part);
    }
    return all;
}

static bool store_tiles(const struct task *task)
{
    const struct reference_tile *job = (const void *)task->work.bytes;
    uint64_t rows = job->masked ? job->rows : roundup(job->rows, job->tile_rows);
    uint64_t columns = job->masked ? job->columns : roundup(job->columns, job->tile_columns);
    for (uint64_t row = 0; row < rows; row++)
        if (!memset_fill(task->work.context, job->base + row * job->leading * job->element,
                         columns * job->element, REFERENCE_STORED_BYTE, 1))
            return false;
    return true;
}

/* tests/confirm/tiled.c says what such a kernel does. */
struct tiled {
    const struct task *task;
    struct {
        uint64_t data, out;
        uint32_t rows, columns, leading;
    } arguments;
    char use[16], bug[16];
    unsigned element, tile_rows, tile_columns, constant;
    uint64_t *out;
    bool faulted;
};

static bool is(const char *word, const char *wanted)
{
    return strcmp(word, wanted) == 0;
}

static void visit(struct tiled *kernel, int64_t index, uint64_t count, bool inside)
{
    struct context *context = kernel->task->work.context;
    uint64_t address = kernel->arguments.data + (uint64_t)index * kernel->element,
             size = count * kernel->element;
    if (size && address % kernel->element && !kernel->faulted) {
        fault_raise(context, (struct fault){CUDA_ERROR_MISALIGNED_ADDRESS, .warp_error = WARP_MISALIGNED,
                                            .address = address});
        kernel->faulted = true;
    }
    for (uint64_t done = 0, part; done < size && !kernel->faulted; done += part) {
        part = size - done;
        uint8_t *bytes = mmu_translate(context, address + done, &part,
                                       is(kernel->use, "write") ? ACCESS_WRITE : ACCESS_READ);
        kernel->faulted = !bytes;
        if (bytes && is(kernel->use, "write"))
            memset(bytes, 0, part);
        else if (bytes && !is(kernel->use, "idle") && (inside || is(kernel->use, "sum")))
            for (uint64_t i = 0; i < part; i++)
                *kernel->out += bytes[i] + 1U;
    }
}

static void visit_tiles(struct tiled *kernel, uint64_t rows, uint64_t columns, bool masked)
{
    uint64_t width = MIN(columns, kernel->arguments.columns);
    for (uint64_t row = 0; row < (masked ? MIN(rows, kernel->arguments.rows) : rows); row++) {
        int64_t first = (int64_t)(row * kernel->arguments.leading);
        visit(kernel, first, width, row < kernel->arguments.rows);
        visit(kernel, first + (int64_t)width, masked ? 0 : columns - width, false);
    }
}

static void add_bug(struct tiled *kernel, uint64_t columns)
{
    uint64_t count = kernel->arguments.columns;
    if (is(kernel->bug, "fixed") || (is(kernel->bug, "stray") && columns >= kernel->constant))
        visit(kernel, kernel->constant - 1, 1, false);
    else if (is(kernel->bug, "beyond") && columns >= count)
        visit(kernel, (int64_t)count, kernel->constant, false);
    else if (is(kernel->bug, "single"))
        visit(kernel, 0, kernel->tile_columns, false);
    else if (is(kernel->bug, "before"))
        visit(kernel, -(int64_t)kernel->constant, 1, false);
    else if (is(kernel->bug, "lookup"))
        visit(kernel, (int64_t)kernel->out[1], 1, false);
}

static bool tiled(const struct task *task)
{
    static uint64_t runs;
    const struct launch *launch = &task->work.launch;
    struct tiled kernel = {.task = task};
    memcpy(&kernel.arguments, task->work.bytes, task->work.size);
    if (sscanf(strstr(launch->kernel->name, "tiled"), "%*[a-zA-Z]_%15[a-z]_%15[a-z]_%u_%u_%u_%u", kernel.use,
               kernel.bug, &kernel.element, &kernel.tile_rows, &kernel.tile_columns, &kernel.constant) != 6)
        return true;
    kernel.out =
        (void *)mmu_translate(task->work.context, kernel.arguments.out, &(uint64_t){16}, ACCESS_WRITE);
    if (!kernel.out || (is(kernel.use, "wait") && !kernel.out[1]))
        return false;
    uint64_t columns = (uint64_t)launch->grid[0] * kernel.tile_columns;
    if (is(kernel.bug, "loop"))
        columns = roundup(kernel.arguments.columns, kernel.tile_columns);
    else if (is(kernel.bug, "single") || is(kernel.bug, "fixed"))
        columns = kernel.tile_columns;
    visit_tiles(&kernel, (uint64_t)launch->grid[1] * kernel.tile_rows, columns,
                !is(kernel.bug, "open") && !is(kernel.bug, "loop"));
    add_bug(&kernel, columns);
    *kernel.out += is(kernel.use, "noisy") ? ++runs : 0;
    return !kernel.faulted;
}

static const struct twin references[] = {
    {REFERENCE_COMPARE_KERNEL, sizeof(struct reference_compare), compare},
    {REFERENCE_TILE_KERNEL, sizeof(struct reference_tile), store_tiles},
};

const struct twin *confirm_twin_find(const char *name)
{
    static const struct twin on_trial = {"tiled", 28, tiled};
    for (size_t i = 0; i < COUNT(references); i++)
        if (is(name, references[i].name))
            return &references[i];
    return strstr(name, "tiled") ? &on_trial : NULL;
}

void confirm_add_kernels(struct image *image)
{
    for (size_t i = 0; i < COUNT(references); i++)
        image_add_parameter(image_add_kernel(image, references[i].name, strlen(references[i].name)),
                            references[i].parameter_bytes, 8);
}
