/* A descriptor's bytes, with gzip or zstd taken off. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <zlib.h>
#include <zstd.h>

struct decompress {
    int descriptor;
    int error;    /* the errno of a failed read */
    bool damaged; /* the compressed data is cut or corrupt; what came before was given */
    bool gzip, inside_frame, ended;
    z_stream zlib;
    ZSTD_DStream *zstd;
    size_t used, filled;
    unsigned char packed[64 * 1024];
};

void decompress_open(struct decompress *decompress, int descriptor);
/* Gives fewer than `size` bytes only at the end. */
size_t decompress_read(struct decompress *decompress, char *bytes, size_t size);
void decompress_close(struct decompress *decompress);
