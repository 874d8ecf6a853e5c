/* Made-up journals: a recorded one from tests/journal/data, changed in memory. Any failure aborts. */
#pragma once

#include <stddef.h>

#include "interpose/shared/journal/format.h"

/* Each function that changes one may move it. Samples last as long as the process. */
struct sample {
    struct journal_header *header;
    size_t size;
};

struct sample sample_load(const char *name);
void sample_save(const struct sample *sample, const char *path);
/* The first record. */
void *sample_records(const struct sample *sample, enum journal_section_name section);
/* Gives a section `count` records of `record_size` bytes: its own, cut or padded with zeros, and then copies
 * of its last. Returns the first. */
void *sample_reshape(struct sample *sample, enum journal_section_name section, uint32_t count,
                     uint32_t record_size);
uint32_t sample_add_string(struct sample *sample, const char *text);
void sample_name_kernels(struct sample *sample, const char *name);

/* Writes the journals of `ranks` ranks, each with about `records` launches and as many frees. Every
 * `faulty`th rank, starting with the last, has the same fault, and the others wait in a collective. */
void sample_save_job(const char *folder, int ranks, int faulty, uint32_t records);
