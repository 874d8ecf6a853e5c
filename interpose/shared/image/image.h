/* GPU code as a job hands it to the driver, or as it lies in a file: a fatbin, a cubin or PTX text.
 * Nothing here allocates, keeps state or reads outside the image. A compute capability is written as one
 * number, major * 10 + minor, and a toolkit likewise: 90 is sm_90, 118 is CUDA 11.8. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The length of an image that the driver has accepted, or is about to: its own headers are believed. */
#define IMAGE_TRUSTED SIZE_MAX

enum image_format {
    IMAGE_FATBIN,
    IMAGE_CUBIN,
    IMAGE_PTX
};

enum image_status {
    IMAGE_OK,
    IMAGE_FOREIGN, /* none of the formats */
    IMAGE_CUT,
    IMAGE_DAMAGED
};

struct image {
    enum image_format format;
    /* What cuModuleLoadData would accept as a copy; PTX includes its NUL, where it has one. */
    const unsigned char *start;
    size_t size;
    /* From a version 2 wrapper: the fatbins that were linked into this one, ending with NULL. */
    const void *const *pieces;
};

/* Finds the image at `data` and checks its frame. A fatbin wrapper holds pointers, so it is followed only
 * with IMAGE_TRUSTED. `data` needs no alignment. */
enum image_status image_open(const void *data, size_t length, struct image *image);

enum image_code {
    IMAGE_CODE_SASS,
    IMAGE_CODE_PTX,
    IMAGE_CODE_OTHER /* such as IR for link-time optimisation; the driver does not load it */
};

struct image_target {
    uint16_t arch;
    char suffix;  /* 'a', 'f' or 0 */
    uint8_t code; /* enum image_code */
};

enum image_packing {
    IMAGE_PLAIN,
    IMAGE_LZ4, /* one block, without a frame */
    IMAGE_ZSTD,
    IMAGE_UNKNOWN_PACKING
};

struct image_entry {
    struct image_target target;
    enum image_packing packing;
    const unsigned char *bytes;
    size_t size;
    uint64_t plain_size; /* as the entry claims: put a limit on it before allocating */
    unsigned ptx_isa;    /* major * 10 + minor; 0 for other code */
};

/* Walks the entries; start with *cursor at 0. A cubin or PTX text is its own single entry. */
bool image_next(const struct image *image, size_t *cursor, struct image_entry *entry);

enum {
    IMAGE_MOST_TARGETS = 30,
    IMAGE_TARGET_NAME_SIZE = 16
};

/* Plain data without pointers, fit for a journal. */
struct image_summary {
    uint16_t toolkit;      /* 0 when it cannot be told without decompressing */
    bool toolkit_at_least; /* it is only the first toolkit that knows this version of PTX */
    bool incomplete;       /* there were more targets than fit */
    uint32_t target_count;
    struct image_target targets[IMAGE_MOST_TARGETS]; /* SASS, then PTX, each ascending; no repeats */
};

void image_summarize(const struct image *image, struct image_summary *summary);
/* Adds a target in its place, unless it is there already or is not loadable code. */
void image_summary_add(struct image_summary *summary, struct image_target target);

/* A greater value is a better way. */
enum image_fit {
    IMAGE_CANNOT_RUN,
    IMAGE_FROM_PTX,
    IMAGE_NATIVE
};

enum image_fit image_fit(const struct image_summary *summary, unsigned capability);
enum image_fit image_target_fit(struct image_target target, unsigned capability);
/* The target that the driver prefers: SASS before PTX, then the newest. NULL when none can run. */
const struct image_target *image_best_target(const struct image_summary *summary, unsigned capability);
/* Writes "sm_90a" or "compute_80", and returns `name`. */
const char *image_target_name(struct image_target target, char name[IMAGE_TARGET_NAME_SIZE]);

/* Memory that code has without asking the driver. */
struct image_own_memory {
    uint32_t arrays; /* __device__ variables of more than 8 bytes */
    bool calls_malloc;
};

/* False unless the image has native code that is not compressed. */
bool image_find_own_memory(const struct image *image, struct image_own_memory *found);

struct image_parameter {
    uint32_t offset, size;
};

/* `unpack` gives the entry's `plain_size` bytes, which must last until its next call, or NULL. */
struct image_unpacker {
    const void *(*unpack)(void *context, const struct image_entry *entry);
    void *context;
};

/* The parameters of the kernel with this mangled name, taken from the code that `capability` would run or
 * else from any entry that has the kernel. Fills at most `most` and returns how many the kernel has, or -1
 * when no readable entry has it. Without an unpacker (NULL), compressed entries are passed over.
 * It searches the image, so keep the answer. */
int image_parameters(const struct image *image, unsigned capability, const char *kernel,
                     const struct image_unpacker *unpacker, struct image_parameter *parameters, size_t most);
