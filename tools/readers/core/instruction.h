/* Just enough of the 128-bit machine code. NVIDIA does not publish it: the encodings are read off nvdisasm's
 * listings for sm_75, sm_80, sm_90, sm_100 and sm_120. */
#pragma once

#include "interpose/shared/image/span.h"
#include "tools/readers/core/core.h"

enum {
    INSTRUCTION_BYTES = 16
};

/* The instruction that `code` starts with. */
struct core_instruction instruction_decode(struct span code, unsigned capability);

/* The global address that the first instruction of `executed` used. `executed` reaches to where the thread
 * stopped, and `registers` are the thread's. Not known when one of those instructions may have written the
 * address. */
struct maybe instruction_address(struct span executed, struct span registers, unsigned capability);
