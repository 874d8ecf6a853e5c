/* The saved inputs of one launch, little-endian, in a file beside the journal. The library and the command
 * share this. The magic is followed by any number of entries, each followed by its buffer's bytes. */
#pragma once

#include <inttypes.h>

#define SAVED_INPUTS_MAGIC "CUFCAP1\x1a"
/* After the journal's path, with the launch's number. */
#define SAVED_INPUTS_SUFFIX ".capture-%" PRIu64
/* And after that, for a graph's node, with the node's. */
#define SAVED_INPUTS_NODE_SUFFIX "-%" PRIu64

enum {
    SAVED_INPUTS_MAGIC_SIZE = 8,
    SAVED_INPUTS_MOST_BUFFERS = 256,
    SAVED_INPUTS_LARGEST_TABLE = 65536 /* a buffer up to this size is searched for pointers */
};
#define SAVED_INPUTS_MOST_BYTES (UINT64_C(4) << 30)

struct saved_input {
    uint64_t address, size;
};
