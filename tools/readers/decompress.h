/* A descriptor's bytes, with gzip or zstd taken off. zlib's gzread and libarchive do not serve here: at an
 * error they drop the block that they were filling, and the end of a crashed job's log holds the failure. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <zlib.h>
#include <zstd.h>

struct decompress {
    FILE *file;
    int error;    /* the errno of a failed read */
    bool damaged; /* the compressed data is cut or corrupt; all that came before has been returned */
    bool is_file; /* unlike a pipe or a device, it is sure to end */
    bool gzip, inside_frame;
    z_stream zlib;
    ZSTD_DStream *zstd;
    size_t start_size, start_used;
    unsigned char start[512]; /* the first bytes, unpacked, to tell the format by; reading gives them too */
    size_t used, filled;      /* bytes of `input` */
    unsigned char input[64 * 1024];
};

/* False, with errno set, on failure. The descriptor stays the caller's. */
bool decompress_open(struct decompress *stream, int descriptor);
/* Gives fewer than `size` bytes only at the end. */
size_t decompress_read(struct decompress *stream, char *bytes, size_t size);
/* The name of a packing that is still on the bytes, such as "xz" or "tar"; else NULL. */
const char *decompress_other_packing(const struct decompress *stream);
void decompress_close(struct decompress *stream);
