#include "tools/readers/logs/input/decompress.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
    GZIP_WINDOW = 16 + MAX_WBITS,
    MOST_ZSTD_WINDOW_BITS = 25
};

static size_t read_fully(struct decompress *decompress, void *bytes, size_t size)
{
    size_t filled = 0;
    while (filled < size && !decompress->ended) {
        ssize_t count = read(decompress->descriptor, (char *)bytes + filled, size - filled);
        if (count > 0)
            filled += (size_t)count;
        else if (count == 0 || errno != EINTR) {
            decompress->error = count ? errno : 0;
            decompress->ended = true;
        }
    }
    return filled;
}

static bool refill(struct decompress *decompress)
{
    if (decompress->used == decompress->filled) {
        decompress->used = 0;
        decompress->filled = read_fully(decompress, decompress->packed, sizeof decompress->packed);
    }
    return decompress->used < decompress->filled;
}

void decompress_open(struct decompress *decompress, int descriptor)
{
    memset(decompress, 0, offsetof(struct decompress, packed));
    decompress->descriptor = descriptor;
    if (!refill(decompress) || decompress->filled < 4)
        return;
    if (memcmp(decompress->packed, "\x1f\x8b", 2) == 0) {
        decompress->gzip = inflateInit2(&decompress->zlib, GZIP_WINDOW) == Z_OK;
    } else if (memcmp(decompress->packed, "\x28\xb5\x2f\xfd", 4) == 0) {
        decompress->zstd = ZSTD_createDStream();
        if (decompress->zstd)
            ZSTD_DCtx_setParameter(decompress->zstd, ZSTD_d_windowLogMax, MOST_ZSTD_WINDOW_BITS);
    }
}

/* Members follow one another in a file that was appended to, and zeros may pad the last. */
static size_t gzip_step(struct decompress *decompress, char *bytes, size_t size)
{
    z_stream *zlib = &decompress->zlib;
    if (!decompress->inside_frame && !decompress->packed[decompress->used]) {
        decompress->used++;
        return 0;
    }
    zlib->next_in = decompress->packed + decompress->used;
    zlib->avail_in = (uInt)(decompress->filled - decompress->used);
    zlib->next_out = (Bytef *)bytes;
    zlib->avail_out = (uInt)size;
    int result = inflate(zlib, Z_NO_FLUSH);
    decompress->used = decompress->filled - zlib->avail_in;
    decompress->inside_frame = result != Z_STREAM_END;
    decompress->damaged = result != Z_OK && result != Z_STREAM_END;
    if (result == Z_STREAM_END)
        inflateReset(zlib);
    return size - zlib->avail_out;
}

static size_t zstd_step(struct decompress *decompress, char *bytes, size_t size)
{
    ZSTD_inBuffer in = {decompress->packed, decompress->filled, decompress->used};
    ZSTD_outBuffer out = {bytes, size, 0};
    size_t result = ZSTD_decompressStream(decompress->zstd, &out, &in);
    decompress->inside_frame = result != 0;
    decompress->damaged = ZSTD_isError(result) || (in.pos == decompress->used && !out.pos);
    decompress->used = in.pos;
    return out.pos;
}

size_t decompress_read(struct decompress *decompress, char *bytes, size_t size)
{
    size_t filled = 0;
    if (!decompress->gzip && !decompress->zstd) {
        filled = size < decompress->filled - decompress->used ? size : decompress->filled - decompress->used;
        memcpy(bytes, decompress->packed + decompress->used, filled);
        decompress->used += filled;
        return filled + read_fully(decompress, bytes + filled, size - filled);
    }
    while (filled < size && !decompress->damaged && (refill(decompress) || decompress->inside_frame))
        filled += (decompress->gzip ? gzip_step : zstd_step)(decompress, bytes + filled, size - filled);
    return filled;
}

void decompress_close(struct decompress *decompress)
{
    if (decompress->gzip)
        inflateEnd(&decompress->zlib);
    ZSTD_freeDStream(decompress->zstd);
}
