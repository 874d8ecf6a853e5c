#include "tools/readers/binaries/wheel.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zip.h>

#include "interpose/shared/journal/rewrite.h"
#include "tools/readers/mapping.h"
#include "tools/text/scratch.h"
#include "tools/text/text.h"

enum {
    START_BYTES = 4096,
    BLOCK_BYTES = 1 << 18,
    LARGEST_IN_MEMORY = 64 << 20,
    PROGRESS_STEP = 256 << 20,
    MIB_SHIFT = 20,
    GIB_SHIFT = 30
};

struct unpacking {
    struct arena *arena;
    zip_t *wheel;
    struct mapping_sweep sweep; /* of the wheel */
    zip_stat_t facts;           /* of the member */
};

static const char *unpack_failure(struct arena *arena, zip_error_t *error)
{
    if (zip_error_code_zip(error) == ZIP_ER_OK)
        return "it does not unpack to the size that the wheel states";
    return arena_printf(arena, "it cannot be unpacked: %s", zip_error_strerror(error));
}

/* A file without a name, or -1. */
static int open_scratch(const struct unpacking *unpacking)
{
    if (unpacking->facts.size <= LARGEST_IN_MEMORY)
        return memfd_create("member", MFD_CLOEXEC);
    char *path = arena_printf(unpacking->arena, "%s/cufence-XXXXXX", scratch_parent());
    int scratch = mkstemp(path);
    if (scratch >= 0)
        unlink(path);
    return scratch;
}

static const char *scratch_failure(const struct unpacking *unpacking)
{
    return arena_printf(unpacking->arena, "its %s cannot be unpacked in %s, which TMPDIR chooses: %s",
                        text_bytes(unpacking->arena, unpacking->facts.size), scratch_parent(),
                        strerror(errno));
}

/* Reads on to the end, where libzip compares the checksum. Returns NULL, or the cause of the failure. */
static const char *copy_member(struct unpacking *unpacking, zip_file_t *member, struct span start,
                               int scratch)
{
    static unsigned char block[BLOCK_BYTES];
    uint64_t size = unpacking->facts.size, copied = 0, next_shown = 0;
    zip_int64_t count = (zip_int64_t)start.size;
    for (memcpy(block, start.bytes, start.size); count > 0 && copied <= size;
         count = zip_fread(member, block, sizeof block)) {
        if (size > LARGEST_IN_MEMORY && copied >= next_shown) {
            text_complain("unpacking %s: %s of %s MiB", unpacking->facts.name,
                          text_number(unpacking->arena, copied >> MIB_SHIFT),
                          text_number(unpacking->arena, size >> MIB_SHIFT));
            next_shown += PROGRESS_STEP;
        }
        if (!rewrite_all(scratch, block, (size_t)count))
            return scratch_failure(unpacking);
        copied += (uint64_t)count;
        mapping_pass(&unpacking->sweep, (size_t)count);
    }
    return count < 0 || copied != size ? unpack_failure(unpacking->arena, zip_file_get_error(member)) : NULL;
}

static void read_rest(struct unpacking *unpacking, zip_file_t *member, struct span start,
                      struct binary *binary)
{
    struct span file = {0};
    int scratch = open_scratch(unpacking);
    binary->error = scratch < 0 ? scratch_failure(unpacking) : copy_member(unpacking, member, start, scratch);
    if (!binary->error && !(binary->error = mapping_open(scratch, &file)))
        binary_read(unpacking->arena, file, true, binary);
    mapping_close(file);
    if (scratch >= 0)
        close(scratch);
}

static void read_member(struct unpacking *unpacking, struct binary *binary)
{
    struct arena *arena = unpacking->arena;
    const zip_stat_t *facts = &unpacking->facts;
    unsigned char first[START_BYTES];
    zip_file_t *member = zip_fopen_index(unpacking->wheel, facts->index, 0);
    if (!member) {
        binary->error = unpack_failure(arena, zip_get_error(unpacking->wheel));
        return;
    }
    struct span start = {first, facts->size < sizeof first ? facts->size : sizeof first};
    if (zip_fread(member, first, start.size) != (zip_int64_t)start.size) {
        binary->error = unpack_failure(arena, zip_file_get_error(member));
    } else if (binary_is_known(start) || (start.size < facts->size && text_ends_with(facts->name, ".ptx"))) {
        if (facts->size > (uint64_t)WHEEL_MOST_MEMBER_GIB << GIB_SHIFT)
            binary->error = arena_printf(arena, "it unpacks to more than %d GiB, which is the limit",
                                         WHEEL_MOST_MEMBER_GIB);
        else
            read_rest(unpacking, member, start, binary);
    }
    zip_fclose(member);
    mapping_pass(&unpacking->sweep, facts->comp_size);
}

static bool is_too_large(zip_t *wheel)
{
    uint64_t left = (uint64_t)WHEEL_MOST_TOTAL_GIB << GIB_SHIFT;
    zip_stat_t facts;
    for (zip_uint64_t i = 0; zip_stat_index(wheel, i, 0, &facts) == 0; i++) {
        if (facts.size > left)
            return true;
        left -= facts.size;
    }
    return false;
}

static const char *read_members(struct unpacking *unpacking, const char *path, binary_list *binaries)
{
    struct arena *arena = unpacking->arena;
    zip_t *wheel = unpacking->wheel;
    if (is_too_large(wheel))
        return arena_printf(arena, "the wheel unpacks to more than %d GiB, which is the limit",
                            WHEEL_MOST_TOTAL_GIB);
    for (zip_uint64_t i = 0; zip_stat_index(wheel, i, 0, &unpacking->facts) == 0; i++) {
        struct binary binary = {.path = arena_printf(arena, "%s/%s", path, unpacking->facts.name)};
        zip_error_clear(wheel);
        read_member(unpacking, &binary);
        if (binary_is_notable(&binary))
            *LIST_ADD(arena, binaries) = binary;
    }
    return NULL;
}

const char *wheel_read(struct arena *arena, struct span file, bool mapped, const char *path,
                       binary_list *binaries)
{
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t *source = zip_source_buffer_create(file.bytes, file.size, 0, &error);
    zip_t *wheel = source ? zip_open_from_source(source, ZIP_RDONLY, &error) : NULL;
    const char *failure;
    if (wheel) {
        struct unpacking unpacking = {arena, wheel, .sweep.file = mapped ? file : (struct span){0}};
        failure = read_members(&unpacking, path, binaries);
        zip_discard(wheel);
    } else {
        failure = arena_printf(arena, "the wheel is cut short or damaged: %s", zip_error_strerror(&error));
        zip_source_free(source);
    }
    zip_error_fini(&error);
    return failure;
}
