#include "tools/readers/binaries/wheel.h"

#include <stdlib.h>
#include <zip.h>

#include "tools/text/text.h"

enum {
    START_BYTES = 4096,
    GIB_SHIFT = 30
};

static const char *unpack_failure(struct arena *arena, zip_error_t *error)
{
    if (zip_error_code_zip(error) == ZIP_ER_OK)
        return "it does not unpack to the size that the wheel states";
    return arena_printf(arena, "it cannot be unpacked: %s", zip_error_strerror(error));
}

/* Asks for one byte more than there should be, since libzip compares the checksum at the end. */
static void read_rest(struct arena *arena, zip_file_t *member, struct span start, size_t size,
                      struct binary *binary)
{
    unsigned char *bytes = malloc(size + 1);
    if (!bytes) {
        binary->error = "there is not enough memory to unpack it";
        return;
    }
    size_t filled = start.size;
    memcpy(bytes, start.bytes, filled);
    zip_int64_t count = 1;
    while (filled <= size && (count = zip_fread(member, bytes + filled, size + 1 - filled)) > 0)
        filled += (size_t)count;
    if (count < 0 || filled != size)
        binary->error = unpack_failure(arena, zip_file_get_error(member));
    else
        binary_read(arena, (struct span){bytes, size}, binary);
    free(bytes);
}

static void read_member(struct arena *arena, zip_t *wheel, const zip_stat_t *facts, struct binary *binary)
{
    unsigned char first[START_BYTES];
    zip_file_t *member = zip_fopen_index(wheel, facts->index, 0);
    if (!member) {
        binary->error = unpack_failure(arena, zip_get_error(wheel));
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
            read_rest(arena, member, start, facts->size, binary);
    }
    zip_fclose(member);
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

static const char *read_members(struct arena *arena, zip_t *wheel, const char *path, binary_list *binaries)
{
    if (is_too_large(wheel))
        return arena_printf(arena, "the wheel unpacks to more than %d GiB, which is the limit",
                            WHEEL_MOST_TOTAL_GIB);
    zip_stat_t facts;
    for (zip_uint64_t i = 0; zip_stat_index(wheel, i, 0, &facts) == 0; i++) {
        struct binary binary = {.path = arena_printf(arena, "%s/%s", path, facts.name)};
        zip_error_clear(wheel);
        read_member(arena, wheel, &facts, &binary);
        if (binary_is_notable(&binary))
            *LIST_ADD(arena, binaries) = binary;
    }
    return NULL;
}

const char *wheel_read(struct arena *arena, struct span file, const char *path, binary_list *binaries)
{
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t *source = zip_source_buffer_create(file.bytes, file.size, 0, &error);
    zip_t *wheel = source ? zip_open_from_source(source, ZIP_RDONLY, &error) : NULL;
    const char *failure;
    if (wheel) {
        failure = read_members(arena, wheel, path, binaries);
        zip_discard(wheel);
    } else {
        failure = arena_printf(arena, "the wheel is cut short or damaged: %s", zip_error_strerror(&error));
        zip_source_free(source);
    }
    zip_error_fini(&error);
    return failure;
}
