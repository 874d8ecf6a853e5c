#include "tests/sim/code.h"
#include "tests/sim/confirm.h"
#include "tests/sim/inspect.h"
#include "tests/sim/range.h"

#include <stdio.h>
#include <utlist.h>

static const uint32_t FATBIN_MAGIC = 0xba55ed50, WRAPPER_MAGIC = 0x466243b1, ELF_MAGIC = 0x464c457f;

enum {
    FATBIN_PTX = 1,
    FATBIN_SASS = 2,
    FATBIN_EXACT_ARCHITECTURE = 0x100000,
    USUAL_REGISTERS = 32,
};

struct counter {
    uint64_t launches;
    UT_hash_handle hh;
};

static struct image *images;
static struct counter *counters;

static struct counter *find_counter(const char *name)
{
    struct counter *counter;
    HASH_FIND_STR(counters, name, counter);
    return counter;
}

struct kernel *image_add_kernel(struct image *image, const char *name, size_t length)
{
    struct kernel *kernel = entry_allocate(sizeof *kernel);
    kernel->name = memcpy(entry_allocate(length + 1), name, length);
    kernel->twin = twin_find(kernel->name);
    kernel->registers = USUAL_REGISTERS;
    kernel->most_threads = BLOCK_THREADS;
    struct counter *counter = find_counter(kernel->name);
    if (!counter) {
        counter = entry_allocate(sizeof *counter);
        HASH_ADD_KEYPTR(hh, counters, kernel->name, length, counter);
    }
    kernel->launches = &counter->launches;
    LL_PREPEND(image->kernels, kernel);
    return kernel;
}

void image_add_parameter(struct kernel *kernel, size_t size, size_t alignment)
{
    struct parameter *longer = entry_allocate((kernel->parameter_count + 1) * sizeof *longer);
    for (size_t i = 0; i < kernel->parameter_count; i++)
        longer[i] = kernel->parameters[i];
    size_t offset = range_round_up(kernel->parameter_bytes, alignment);
    longer[kernel->parameter_count++] = (struct parameter){offset, size};
    free(kernel->parameters);
    kernel->parameters = longer;
    kernel->parameter_bytes = offset + size;
}

static uint64_t field(const uint8_t *at, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, at, size);
    return value;
}

static bool fatbin_entry_runs(const uint8_t *entry)
{
    int kind = field(entry, 2), built = field(entry + 28, 4), device = settings.architecture;
    if (field(entry + 40, 8) & FATBIN_EXACT_ARCHITECTURE)
        return built == device;
    return built <= device && (kind == FATBIN_PTX || (kind == FATBIN_SASS && built / 10 == device / 10));
}

static bool fatbin_runs(const uint8_t *fatbin)
{
    const uint8_t *entries = fatbin + field(fatbin + 6, 2);
    uint64_t size = field(fatbin + 8, 8);
    for (uint64_t at = 0; at + 64 <= size && field(entries + at + 4, 4);) {
        if (fatbin_entry_runs(entries + at))
            return true;
        at += field(entries + at + 4, 4) + field(entries + at + 8, 8);
    }
    return false;
}

/* The kernels in a binary are not read. It is taken to hold cufence's own, and `idle` of
 * tests/images/sample.cu. */
static void read_binary(struct image *image, bool runs)
{
    image->target = settings.architecture;
    image->verdict = runs && settings.fatbins ? CUDA_SUCCESS : CUDA_ERROR_NO_BINARY_FOR_GPU;
    struct kernel *kernel = image_add_kernel(image, redzones_twin.name, strlen(redzones_twin.name));
    image_add_parameter(kernel, redzones_twin.parameter_bytes, 8);
    confirm_add_kernels(image);
    image_add_kernel(image, "idle", strlen("idle"))->twin = &twin_of_empty_kernel;
}

CUresult image_read(const void *bytes, struct image **made)
{
    if (!bytes)
        return CUDA_ERROR_INVALID_VALUE;
    struct image *image = *made = entry_allocate(sizeof *image);
    LL_PREPEND(images, image);
    uint32_t magic = field(bytes, strnlen(bytes, 4));
    if (magic == WRAPPER_MAGIC)
        read_binary(image, fatbin_runs((const uint8_t *)field((const uint8_t *)bytes + 8, 8)));
    else if (magic == FATBIN_MAGIC || magic == ELF_MAGIC)
        read_binary(image, magic == ELF_MAGIC || fatbin_runs(bytes));
    else
        return ptx_read(image, bytes);
    return CUDA_SUCCESS;
}

CUresult image_read_file(const char *path, struct image **made)
{
    FILE *file = path ? fopen(path, "rb") : NULL;
    if (!file)
        return CUDA_ERROR_FILE_NOT_FOUND;
    long size = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    CUresult result = CUDA_ERROR_INVALID_IMAGE;
    if (size > 0 && size < INT32_MAX && fseek(file, 0, SEEK_SET) == 0) {
        char *bytes = entry_allocate(size + 1);
        if (fread(bytes, size, 1, file) == 1)
            result = image_read(bytes, made);
        free(bytes);
    }
    fclose(file);
    return result;
}

uint64_t cufence_sim_launches(const char *kernel)
{
    entry_lock();
    const struct counter *counter = find_counter(kernel);
    uint64_t launches = counter ? counter->launches : 0;
    entry_end(CUDA_SUCCESS);
    return launches;
}
