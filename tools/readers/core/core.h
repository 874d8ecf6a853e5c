/* The core dump that the CUDA driver writes when a kernel faults. */
#pragma once

#include "tools/model/finding.h"
#include "tools/readers/binaries/source_line.h"

enum {
    CORE_START_BYTES = 20, /* what core_is_dump needs */
    CORE_MOST_SECTIONS = 8000000,
    CORE_MOST_PARAMETER_BYTES = 32768,
    CORE_WARP_LANES = 32
};

struct core_instruction {
    bool known;
    uint64_t words[2]; /* low, high */
    const char *name;  /* "global load"; NULL for all but memory accesses and traps */
    enum access access;
    bool is_global,
        is_in_block; /* what it reaches: global memory, or shared or local; neither if that may be any */
    unsigned width;  /* the bytes that a load or store moves; else 0 */
};

/* A thread of the faulting warp. */
struct core_lane {
    struct triple thread;
    /* Inferred from registers that may have changed since, so it counts only where it fits the fault. */
    struct maybe address;
};

/* What is not known is NULL, 0 or has `known` false. It all lives in the arena, and strings may hold any
 * bytes. */
struct core {
    const char *gpu_model;
    unsigned device, capability;
    const char *driver; /* "580.95" */
    uint64_t time;      /* seconds since the epoch */

    uint32_t exception; /* the debugger's CUDBGException_t; 0 for none */
    bool trapped;       /* a warp stopped at a trap, which is no exception */
    const char *remark; /* the driver's description of the exception */

    const char *symbol; /* the kernel, mangled; without a fault, the first that was running */
    unsigned toolkit;   /* of its cubin: 130 for CUDA 13.0 */
    struct triple grid, block_size;
    const unsigned char *parameter_bytes;
    size_t parameter_size;
    LIST(struct image_parameter) parameters; /* each lies inside parameter_bytes */

    /* Not known when the warp had exited. The hardware blames a whole warp: `thread` is the first of its
     * `lanes`. */
    struct triple block, thread;
    LIST(struct core_lane) lanes;

    struct maybe pc, offset; /* the offset is in `function` */
    const char *function;    /* mangled; the kernel, unless it had called separately compiled code */
    struct source_line source;
    struct core_instruction instruction;
};

bool core_is_dump(const void *start, size_t size);
/* Reads an open file from its start, whatever its position. Returns NULL, or the cause of the failure, worded
 * to follow "cannot read PATH: ". */
const char *core_read(struct arena *arena, int descriptor, struct core *core);
const char *core_parse(struct arena *arena, const void *bytes, size_t size, struct core *core);
