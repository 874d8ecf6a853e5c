#include "tools/readers/logs/input/decompress.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    GZIP_WINDOW = 16 + MAX_WBITS,
    MOST_ZSTD_WINDOW_BITS = 25
};

static size_t read_raw(struct decompress *stream, void *bytes, size_t size)
{
    size_t filled = feof(stream->file) || stream->error ? 0 : fread(bytes, 1, size, stream->file);
    if (!stream->error && ferror(stream->file))
        stream->error = errno;
    return filled;
}

static bool refill(struct decompress *stream)
{
    if (stream->used == stream->filled) {
        stream->used = 0;
        stream->filled = read_raw(stream, stream->input, sizeof stream->input);
    }
    return stream->used < stream->filled;
}

bool decompress_open(struct decompress *stream, int descriptor)
{
    *stream = (struct decompress){.file = fdopen(dup(descriptor), "r")};
    if (!stream->file)
        return false;
    refill(stream);
    if (memcmp(stream->input, "\x1f\x8b", 2) == 0)
        stream->gzip = inflateInit2(&stream->zlib, GZIP_WINDOW) == Z_OK;
    else if (memcmp(stream->input, "\x28\xb5\x2f\xfd", 4) == 0 && (stream->zstd = ZSTD_createDStream()))
        ZSTD_DCtx_setParameter(stream->zstd, ZSTD_d_windowLogMax, MOST_ZSTD_WINDOW_BITS);
    return true;
}

/* Members follow one another in a file that was appended to, and zeros may pad the last. */
static size_t gzip_step(struct decompress *stream, char *bytes, size_t size)
{
    z_stream *zlib = &stream->zlib;
    if (!stream->inside_frame && !stream->input[stream->used]) {
        stream->used++;
        return 0;
    }
    zlib->next_in = stream->input + stream->used;
    zlib->avail_in = (uInt)(stream->filled - stream->used);
    zlib->next_out = (Bytef *)bytes;
    zlib->avail_out = (uInt)size;
    int result = inflate(zlib, Z_NO_FLUSH);
    stream->used = stream->filled - zlib->avail_in;
    stream->inside_frame = result != Z_STREAM_END;
    stream->damaged = result != Z_OK && result != Z_STREAM_END;
    if (result == Z_STREAM_END)
        inflateReset(zlib);
    return size - zlib->avail_out;
}

static size_t zstd_step(struct decompress *stream, char *bytes, size_t size)
{
    ZSTD_inBuffer in = {stream->input, stream->filled, stream->used};
    ZSTD_outBuffer out = {bytes, size, 0};
    size_t result = ZSTD_decompressStream(stream->zstd, &out, &in);
    stream->inside_frame = result != 0;
    stream->damaged = ZSTD_isError(result) || (in.pos == stream->used && !out.pos);
    stream->used = in.pos;
    return out.pos;
}

size_t decompress_read(struct decompress *stream, char *bytes, size_t size)
{
    size_t filled = 0;
    if (!stream->gzip && !stream->zstd) {
        filled = MIN(size, stream->filled - stream->used);
        memcpy(bytes, stream->input + stream->used, filled);
        stream->used += filled;
        return filled + read_raw(stream, bytes + filled, size - filled);
    }
    while (filled < size && !stream->damaged && (refill(stream) || stream->inside_frame))
        filled += (stream->gzip ? gzip_step : zstd_step)(stream, bytes + filled, size - filled);
    return filled;
}

void decompress_close(struct decompress *stream)
{
    if (stream->gzip)
        inflateEnd(&stream->zlib);
    ZSTD_freeDStream(stream->zstd);
    fclose(stream->file);
}
