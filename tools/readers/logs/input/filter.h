/* A log's bytes as UTF-8, without NULs and terminal escape sequences. */
#pragma once

#include <stdint.h>

#include "tools/readers/logs/input/decompress.h"

enum {
    DECODE_BLOCK = 16 * 1024,
    DECODE_LEAST_ROOM = 2 * DECODE_BLOCK
};

struct decode {
    struct decompress decompress;
    unsigned unit; /* bytes in a code unit: 1, 2 or 4 */
    bool big_endian;
    uint32_t surrogate;
    int escape; /* where the last read ended inside an escape sequence */
    size_t held;
    unsigned char block[DECODE_BLOCK];
};

/* False when the start of the input is not text. Close decode->decompress either way. */
bool decode_open(struct decode *decode, int descriptor);
/* `room` is at least DECODE_LEAST_ROOM. Gives 0 only at the end. */
size_t decode_read(struct decode *decode, char *text, size_t room);

/* Writes a UTF-16 or UTF-32 code unit as at most 4 bytes of UTF-8 and gives the end. *surrogate holds the
 * first half of a pair between calls. */
char *decode_unit(char *out, uint32_t unit, uint32_t *surrogate);
