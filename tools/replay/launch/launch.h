/* One launch, with all that it takes to run it again, from a journal or from a report's folder. */
#pragma once

#include "interpose/shared/journal/format.h"
#include "tools/model/finding.h"

enum {
    LAUNCH_MOST_BUFFERS = 256,
    LAUNCH_MOST_PARAMETERS = 8192,
    LAUNCH_MOST_PARAMETER_BYTES = 32764,
    LAUNCH_LONGEST_SYMBOL = 65536,
    LAUNCH_LARGEST_IMAGE = 64 << 20,
};
#define LAUNCH_LARGEST_BUFFER (UINT64_C(1) << 38)
#define LAUNCH_ADDRESS_LIMIT (UINT64_C(1) << 57)

struct launch_buffer {
    uint64_t address, size;
    const unsigned char *contents; /* NULL unless --capture saved them */
    uint32_t site;                 /* in the journal, if there is one */
    struct buffer_facts known;     /* what the journal or folder says; launch_buffer_facts completes it */
};

/* The fault as the job's report gave it, which a replay must reproduce. */
struct job_fault {
    enum finding_kind kind;
    int buffer;       /* an index, or -1 if the report named none */
    int64_t distance; /* as in a finding, with `buffer` */
};

struct launch {
    const char *symbol;
    const unsigned char *image;
    size_t image_size;
    uint32_t grid[3], block[3], cluster[3], shared;
    bool cooperative;
    const unsigned char *parameters;
    size_t parameter_size;
    LIST(struct journal_parameter) layout; /* empty if it is not known */
    LIST(struct launch_buffer) buffers;
    struct job_fault fault;
    const char *gpu; /* the model that the job ran on, or NULL */
};

/* Returns NULL if the launch is consistent and within the limits, else the cause. All other code assumes a
 * launch that has passed this check. */
const char *launch_check(struct arena *arena, const struct launch *launch);
/* The buffer that holds the address, or else ends at it; -1 if there is none. */
int launch_buffer_at(const struct launch *launch, uint64_t address);
/* The aligned 8 bytes of the parameters that hold this offset; 0 if the parameters end before them. */
uint64_t launch_word(const struct launch *launch, size_t offset);
/* The aligned 32 bits at this offset, or 0 if they are part of a pointer. */
uint32_t launch_number(const struct launch *launch, size_t offset);
bool launch_has_contents(const struct launch *launch);
/* Whether some aligned 32 bits of the parameters hold this number. */
bool launch_has_number(const struct launch *launch, uint64_t number);
struct buffer_facts launch_buffer_facts(const struct launch *launch, int buffer);
/* "`scales` (argument 1), a buffer of 33,408 bytes of float32" */
const char *launch_buffer_text(struct arena *arena, const struct launch *launch, int buffer);
/* "`scales` (argument 1)" */
const char *launch_buffer_label(struct arena *arena, const struct launch *launch, int buffer);
