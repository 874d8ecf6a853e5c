#include "tests/journal/sample.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/text/arena.h"

static struct arena arena;

static _Noreturn void give_up(const char *path)
{
    perror(path);
    abort();
}

struct sample sample_load(const char *name)
{
    const char *path = arena_printf(&arena, "tests/journal/data/%s", name);
    FILE *file = fopen(path, "rb");
    if (!file || fseek(file, 0, SEEK_END) != 0)
        give_up(path);
    struct sample sample = {.size = (size_t)ftell(file)};
    sample.header = arena_alloc(&arena, sample.size);
    rewind(file);
    if (fread(sample.header, 1, sample.size, file) != sample.size)
        give_up(path);
    fclose(file);
    return sample;
}

void sample_save(const struct sample *sample, const char *path)
{
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(sample->header, 1, sample->size, file) != sample->size || fclose(file) != 0)
        give_up(path);
}

void *sample_records(const struct sample *sample, enum journal_section_name section)
{
    return (char *)sample->header + sample->header->sections[section].offset;
}

/* The new records go between the old sections and the trailer. */
void *sample_reshape(struct sample *sample, enum journal_section_name section, uint32_t count,
                     uint32_t record_size)
{
    struct journal_section old = sample->header->sections[section];
    const char *from = (const char *)sample->header;
    size_t start = sample->header->size, added = ((size_t)count * record_size + 7) / 8 * 8;
    char *to = memcpy(arena_alloc(&arena, sample->size + added), from, start);
    memcpy(to + start + added, from + start, sample->size - start);
    for (size_t i = 0; i < count && old.count; i++)
        memcpy(to + start + i * record_size,
               from + old.offset + (i < old.count ? i : old.count - 1) * old.record_size,
               record_size < old.record_size ? record_size : old.record_size);
    *sample = (struct sample){(struct journal_header *)to, sample->size + added};
    sample->header->size += added;
    sample->header->sections[section] = (struct journal_section){start, count, record_size, count};
    return to + start;
}

uint32_t sample_add_string(struct sample *sample, const char *text)
{
    uint32_t string = (uint32_t)sample->header->sections[SECTION_STRINGS].count,
             size = (uint32_t)strlen(text) + 1;
    memcpy((char *)sample_reshape(sample, SECTION_STRINGS, string + size, 1) + string, text, size);
    return string;
}

#define RESHAPE(sample, section, total, type) ((type *)sample_reshape(sample, section, total, sizeof(type)))

void sample_name_kernels(struct sample *sample, const char *name)
{
    uint32_t string = sample_add_string(sample, name),
             count = (uint32_t)sample->header->sections[SECTION_KERNELS].count;
    struct journal_kernel *kernels = RESHAPE(sample, SECTION_KERNELS, count, struct journal_kernel);
    for (uint32_t i = 0; i < count; i++)
        kernels[i].name = string;
}

/* The added launches queue behind the last, and the added frees came before it, so a report must read them
 * all. */
static void lengthen(struct sample *sample, uint32_t records)
{
    uint32_t own = (uint32_t)sample->header->sections[SECTION_LAUNCHES].count;
    struct journal_launch *launches = RESHAPE(sample, SECTION_LAUNCHES, own + records, struct journal_launch);
    for (uint32_t i = own; i < own + records; i++) {
        launches[i].number = i + 1;
        launches[i].tick = 1000 + i;
    }
    struct journal_buffer *frees = RESHAPE(sample, SECTION_FREES, records, struct journal_buffer);
    for (uint64_t i = 0; i < records; i++)
        frees[i] = (struct journal_buffer){.address = (UINT64_C(1) << 50) + (i * 7919 % records << 21),
                                           .size = 512,
                                           .died = 1,
                                           .protection = PROTECTION_GUARD,
                                           .quarantine = QUARANTINE_SAMPLED,
                                           .id = 1000 + i};
}

void sample_save_job(const char *folder, int ranks, int faulty, uint32_t records)
{
    struct sample fault = sample_load("pytorch"), wait = sample_load("killed");
    sample_name_kernels(&wait, "ncclDevKernel_AllReduce_Sum_f32_RING_LL");
    lengthen(&fault, records);
    lengthen(&wait, records);
    for (int rank = 0; rank < ranks; rank++) {
        char path[PATH_MAX];
        struct sample *sample = (ranks - 1 - rank) % faulty ? &wait : &fault;
        sample->header->rank = rank;
        sample->header->world_size = ranks;
        sample->header->pid = 1000 + rank;
        snprintf(path, sizeof path, "%s/g1-%d-rank%d", folder, sample->header->pid, rank);
        sample_save(sample, path);
    }
}
