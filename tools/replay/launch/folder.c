#include "tools/replay/launch/folder.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/diagnosis/journal/confirmable.h"
#include "tools/model/dtype.h"
#include "tools/readers/mapping.h"
#include "tools/render/render.h"
#include "tools/text/text.h"

#define MANIFEST "launch.json"
#define CODE "kernel.bin"
#define CONTENTS "buffer-%zu.bin"

enum {
    LARGEST_MANIFEST = 1 << 20,
    LONGEST_PARAMETER = 1024
};
static const char HEX_DIGITS[] = "0123456789abcdef";

bool folder_is_one(struct arena *arena, const char *path)
{
    return access(arena_printf(arena, "%s/" MANIFEST, path), F_OK) == 0;
}

const char *folder_put(struct arena *arena, const char *path, const char *name, const void *bytes,
                       size_t size)
{
    FILE *file = fopen(arena_printf(arena, "%s/%s", path, name), "wxe");
    bool written = file && fwrite(bytes, 1, size, file) == size;
    return (!file || fclose(file) == 0) && written ? NULL
                                                   : arena_printf(arena, "%s: %s", name, strerror(errno));
}

static json_t *triple(const uint32_t edges[3])
{
    return json_pack("[III]", (json_int_t)edges[0], (json_int_t)edges[1], (json_int_t)edges[2]);
}

/* A name, or the way to a struct's member. */
static bool is_parameter(const char *name)
{
    const char *at = name;
    while (at && *at && (isalnum((unsigned char)*at) || strchr("_.[]", *at)))
        at++;
    return at != name && !*at && at - name <= LONGEST_PARAMETER;
}

struct buffer_facts folder_kept_facts(const struct launch_buffer *buffer)
{
    const struct buffer_facts *known = &buffer->known;
    const char *dtype = buffer_facts_kernel_dtype(known);
    return (struct buffer_facts){.parameter = is_parameter(known->parameter) ? known->parameter : NULL,
                                 .dtype = dtype_size(dtype) ? dtype : NULL};
}

static json_t *entry_of(struct arena *arena, const struct launch_buffer *buffer)
{
    struct buffer_facts kept = folder_kept_facts(buffer);
    return json_pack("{ss sI sb ss* ss*}", "address", arena_printf(arena, "0x%" PRIx64, buffer->address),
                     "size", (json_int_t)buffer->size, "captured", buffer->contents != NULL, "parameter",
                     kept.parameter, "dtype", kept.dtype);
}

static json_t *manifest_of(struct arena *arena, const struct launch *launch)
{
    json_t *layout = json_array(), *buffers = json_array();
    const char *hex = text_hex(arena, launch->parameters, launch->parameter_size);
    LIST_EACH (parameter, &launch->layout)
        json_array_append_new(layout, json_pack("[ii]", parameter->offset, parameter->size));
    LIST_EACH (buffer, &launch->buffers)
        json_array_append_new(buffers, entry_of(arena, buffer));
    return json_pack("{si ss so so so so so sI sb ss so so s{sssisI}}", "format", FOLDER_FORMAT, "writer",
                     "cufence " CUFENCE_VERSION, "gpu", render_json_string(launch->gpu), "symbol",
                     render_json_string(launch->symbol), "grid", triple(launch->grid), "block",
                     triple(launch->block), "cluster", triple(launch->cluster), "shared",
                     (json_int_t)launch->shared, "cooperative", launch->cooperative, "parameters", hex,
                     "layout", layout, "buffers", buffers, "fault", "kind",
                     finding_kind_name(launch->fault.kind), "buffer", launch->fault.buffer, "distance",
                     (json_int_t)launch->fault.distance);
}

/* The manifest comes last, so that a folder which has one is whole. */
const char *folder_write_launch(struct arena *arena, const char *path, const struct launch *launch)
{
    const char *failure = folder_put(arena, path, CODE, launch->image, launch->image_size);
    for (size_t i = 0; !failure && i < launch->buffers.count; i++)
        if (launch->buffers.items[i].contents)
            failure = folder_put(arena, path, arena_printf(arena, CONTENTS, i),
                                 launch->buffers.items[i].contents, launch->buffers.items[i].size);
    json_t *manifest = manifest_of(arena, launch);
    char *dumped = json_dumps(manifest, JSON_INDENT(1) | JSON_ENSURE_ASCII);
    const char *text = arena_printf(arena, "%s\n", text_or_empty(dumped));
    free(dumped);
    json_decref(manifest);
    return failure ? failure : folder_put(arena, path, MANIFEST, text, strlen(text));
}

struct reading {
    struct arena *arena;
    const char *path;
    const char *failure; /* the first */
};

static void reject(struct reading *reading, const char *field)
{
    if (!reading->failure)
        reading->failure =
            arena_printf(reading->arena, MANIFEST ": \"%s\" is missing, malformed or out of range", field);
}

static int64_t integer(struct reading *reading, const json_t *value, const char *field, int64_t least,
                       int64_t most)
{
    if (json_is_integer(value) && json_integer_value(value) >= least && json_integer_value(value) <= most)
        return json_integer_value(value);
    reject(reading, field);
    return least;
}

static const json_t *array(struct reading *reading, const json_t *object, const char *field, size_t least,
                           size_t most)
{
    const json_t *value = json_object_get(object, field);
    if (json_is_array(value) && json_array_size(value) >= least && json_array_size(value) <= most)
        return value;
    reject(reading, field);
    return NULL;
}

static const char *string(struct reading *reading, const json_t *object, const char *field)
{
    const char *text = json_string_value(json_object_get(object, field));
    if (!text)
        reject(reading, field);
    return arena_copy(reading->arena, text_or_empty(text));
}

static struct span map(struct reading *reading, const char *name)
{
    struct span file = {0};
    const char *failure =
        reading->failure
            ? NULL
            : mapping_open_path(arena_printf(reading->arena, "%s/%s", reading->path, name), false, &file);
    if (failure)
        reading->failure = arena_printf(reading->arena, "%s: %s", name, failure);
    return file;
}

static void read_triple(struct reading *reading, const json_t *manifest, const char *field, uint32_t edges[3])
{
    const json_t *values = array(reading, manifest, field, 3, 3);
    for (size_t axis = 0; axis < 3; axis++)
        edges[axis] = (uint32_t)integer(reading, json_array_get(values, axis), field, 1, INT32_MAX);
}

static void read_parameters(struct reading *reading, const json_t *manifest, struct launch *launch)
{
    const char *hex = string(reading, manifest, "parameters");
    size_t digits = strspn(hex, HEX_DIGITS), index;
    if (hex[digits] || digits % 2)
        reject(reading, "parameters");
    unsigned char *bytes = arena_alloc(reading->arena, digits / 2 + 1);
    for (size_t i = 0; i < digits; i++)
        bytes[i / 2] |= (strchr(HEX_DIGITS, hex[i]) - HEX_DIGITS) << (i % 2 ? 0 : 4);
    launch->parameters = bytes;
    launch->parameter_size = digits / 2;
    const json_t *layout = array(reading, manifest, "layout", 0, LAUNCH_MOST_PARAMETERS), *pair;
    json_array_foreach (layout, index, pair)
        *LIST_ADD(reading->arena, &launch->layout) = (struct journal_parameter){
            (uint16_t)integer(reading, json_array_get(pair, 0), "layout", 0, UINT16_MAX),
            (uint16_t)integer(reading, json_array_get(pair, 1), "layout", 0, UINT16_MAX)};
}

static struct launch_buffer read_buffer(struct reading *reading, const json_t *entry, size_t index)
{
    char *rest;
    struct launch_buffer buffer = {
        strtoull(string(reading, entry, "address"), &rest, 16),
        .size = (uint64_t)integer(reading, json_object_get(entry, "size"), "size", 1, INT64_MAX)};
    if (*rest)
        reject(reading, "address");
    if (json_object_get(entry, "parameter") &&
        !is_parameter(buffer.known.parameter = string(reading, entry, "parameter")))
        reject(reading, "parameter");
    if (json_object_get(entry, "dtype"))
        buffer.known.dtype = string(reading, entry, "dtype");
    buffer.known = folder_kept_facts(&buffer); /* drops a type that only a later version knows */
    if (!json_is_true(json_object_get(entry, "captured")))
        return buffer;
    const char *name = arena_printf(reading->arena, CONTENTS, index);
    struct span file = map(reading, name);
    if (!reading->failure && file.size != buffer.size)
        reading->failure = arena_printf(reading->arena, "%s has %zu bytes, and its buffer %" PRIu64, name,
                                        file.size, buffer.size);
    buffer.contents = file.bytes;
    return buffer;
}

static struct job_fault read_fault(struct reading *reading, const json_t *fault)
{
    const char *name = string(reading, fault, "kind");
    for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
        if (confirmable_kind(kind) && strcmp(name, finding_kind_name(kind)) == 0)
            return (struct job_fault){
                kind,
                (int)integer(reading, json_object_get(fault, "buffer"), "buffer", -1, LAUNCH_MOST_BUFFERS),
                integer(reading, json_object_get(fault, "distance"), "distance", INT64_MIN, INT64_MAX)};
    reject(reading, "kind");
    return (struct job_fault){0};
}

static void read_manifest(struct reading *reading, const json_t *manifest, struct launch *launch)
{
    int64_t format = integer(reading, json_object_get(manifest, "format"), "format", 1, INT64_MAX);
    if (format > FOLDER_FORMAT)
        reading->failure = arena_printf(reading->arena,
                                        "it has format %" PRId64 ", and cufence " CUFENCE_VERSION
                                        " reads up to format %d; use a newer cufence",
                                        format, FOLDER_FORMAT);
    launch->symbol = string(reading, manifest, "symbol");
    launch->gpu = arena_copy(reading->arena, json_string_value(json_object_get(manifest, "gpu")));
    read_triple(reading, manifest, "grid", launch->grid);
    read_triple(reading, manifest, "block", launch->block);
    read_triple(reading, manifest, "cluster", launch->cluster);
    launch->shared = (uint32_t)integer(reading, json_object_get(manifest, "shared"), "shared", 0, INT32_MAX);
    launch->cooperative = json_is_true(json_object_get(manifest, "cooperative"));
    read_parameters(reading, manifest, launch);
    size_t index;
    const json_t *buffers = array(reading, manifest, "buffers", 0, LAUNCH_MOST_BUFFERS), *entry;
    json_array_foreach (buffers, index, entry)
        *LIST_ADD(reading->arena, &launch->buffers) = read_buffer(reading, entry, index);
    launch->fault = read_fault(reading, json_object_get(manifest, "fault"));
}

const char *folder_parse(struct arena *arena, const char *path, struct span text, struct launch *launch)
{
    struct reading reading = {arena, .path = path};
    json_error_t error;
    if (text.size > LARGEST_MANIFEST)
        return MANIFEST " may be at most 1 MiB";
    json_t *manifest =
        json_loadb(text.size ? (const char *)text.bytes : "", text.size, JSON_REJECT_DUPLICATES, &error);
    if (!manifest)
        return arena_printf(arena, MANIFEST ", line %d: %s", error.line, error.text);
    *launch = (struct launch){0};
    read_manifest(&reading, manifest, launch);
    json_decref(manifest);
    struct span code = map(&reading, CODE);
    launch->image = code.size ? code.bytes : (const unsigned char *)"";
    launch->image_size = code.size;
    return reading.failure ? reading.failure : launch_check(arena, launch);
}

const char *folder_read(struct arena *arena, const char *path, struct launch *launch)
{
    struct reading reading = {arena, .path = path};
    struct span text = map(&reading, MANIFEST);
    return reading.failure ? reading.failure : folder_parse(arena, path, text, launch);
}
