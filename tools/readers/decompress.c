#include "tools/readers/decompress.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "interpose/shared/image/span.h"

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

static size_t unpack(struct decompress *stream, char *bytes, size_t size)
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

bool decompress_open(struct decompress *stream, int descriptor)
{
    struct stat status;
    *stream = (struct decompress){.file = fdopen(dup(descriptor), "r")};
    if (!stream->file)
        return false;
    stream->is_file = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    refill(stream);
    if (memcmp(stream->input, "\x1f\x8b", 2) == 0)
        stream->gzip = inflateInit2(&stream->zlib, GZIP_WINDOW) == Z_OK;
    else if (memcmp(stream->input, "\x28\xb5\x2f\xfd", 4) == 0 && (stream->zstd = ZSTD_createDStream()))
        ZSTD_DCtx_setParameter(stream->zstd, ZSTD_d_windowLogMax, MOST_ZSTD_WINDOW_BITS);
    stream->start_size = unpack(stream, (char *)stream->start, sizeof stream->start);
    return true;
}

size_t decompress_read(struct decompress *stream, char *bytes, size_t size)
{
    size_t held = MIN(size, stream->start_size - stream->start_used);
    memcpy(bytes, stream->start + stream->start_used, held);
    stream->start_used += held;
    return held + unpack(stream, bytes + held, size - held);
}

const char *decompress_other_packing(const struct decompress *stream)
{
    static const struct {
        const char *name, *magic;
        size_t offset;
    } packings[] = {{"xz", "\3757zXZ", 0},      {"bzip2", "1AY&SY", 4},   {"lz4", "\4\"M\30", 0},
                    {"7-Zip", "7z\274\257", 0}, {"zip", "PK\3\4", 0},     {"tar", "ustar", 257},
                    {"gzip", "\37\213", 0},     {"zstd", "(\265/\375", 0}};
    struct span start = {stream->start, stream->start_size};
    for (size_t i = 0; i < sizeof packings / sizeof *packings; i++)
        /* Unlike tar's header, a log that has "mustard" in that place has no NULs. */
        if (span_starts_with(span_from(start, packings[i].offset), packings[i].magic) &&
            (packings[i].offset < 257 || memchr(start.bytes, 0, start.size)))
            return packings[i].name;
    return NULL;
}

void decompress_close(struct decompress *stream)
{
    if (stream->gzip)
        inflateEnd(&stream->zlib);
    ZSTD_freeDStream(stream->zstd);
    fclose(stream->file);
}
