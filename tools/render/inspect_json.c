#include "tools/render/inspect.h"
#include "tools/render/render.h"
#include "tools/text/text.h"

enum {
    JSON_FORMAT = 1
};

static json_t *target_names(const struct binary *binary, enum image_code code)
{
    char name[IMAGE_TARGET_NAME_SIZE];
    json_t *names = json_array();
    LIST_EACH (row, &binary->targets)
        if (row->target.code == code)
            json_array_append_new(names, json_string(image_target_name(row->target, name)));
    return names;
}

static json_t *entry_counts(const struct binary *binary)
{
    char name[IMAGE_TARGET_NAME_SIZE];
    json_t *counts = json_object();
    LIST_EACH (row, &binary->targets)
        if (row->entries)
            json_object_set_new(counts, image_target_name(row->target, name),
                                json_integer((json_int_t)row->entries));
    return counts;
}

static json_t *verdicts(struct inspection *inspection, const struct binary *binary)
{
    json_t *array = json_array();
    LIST_EACH (gpu, &inspection->gpus) {
        struct verdict verdict = verdict_on(binary, gpu->capability);
        bool lacking = verdict.kind >= VERDICT_JIT;
        json_array_append_new(
            array, json_pack("{sososssIsIsIsbss?}", "arch", json_sprintf("sm_%u", gpu->capability), "model",
                             render_json_string(gpu->model), "verdict", verdict_name(verdict.kind), "native",
                             (json_int_t)verdict.native, "jit", (json_int_t)verdict.from_ptx, "cannot_run",
                             (json_int_t)verdict.missing, "useless", verdict.useless, "remedy",
                             lacking ? verdict_remedy(&inspection->arena, gpu->capability) : NULL));
    }
    return array;
}

static json_t *one_file(struct inspection *inspection, const struct binary *binary)
{
    json_t *file =
        json_pack("{sosososs?}", "path", render_json_string(binary->path), "sass",
                  target_names(binary, IMAGE_CODE_SASS), "ptx", target_names(binary, IMAGE_CODE_PTX),
                  "verdict", verdict_name(verdict_worst(binary, &inspection->gpus)));
    if (binary->error) {
        json_object_set_new(file, "error", render_json_string(binary->error));
        return file;
    }
    json_object_set_new(file, "toolkit",
                        render_json_string(text_toolkit(&inspection->arena, binary->toolkit)));
    json_object_set_new(file, "modules", json_integer((json_int_t)binary->modules.count));
    json_object_set_new(file, "unlinked", json_integer((json_int_t)binary->unlinked));
    json_object_set_new(file, "entries", entry_counts(binary));
    json_object_set_new(file, "compressed", json_integer((json_int_t)binary->compressed));
    json_object_set_new(file, "embedded", json_boolean(binary->embedded));
    json_object_set_new(file, "gpus", verdicts(inspection, binary));
    return file;
}

void inspect_json(FILE *out, struct inspection *inspection)
{
    json_t *files = json_array();
    LIST_EACH (binary, &inspection->binaries)
        json_array_append_new(files, one_file(inspection, binary));
    render_json_value(out, json_pack("{sisssoso}", "format", JSON_FORMAT, "version", CUFENCE_VERSION, "files",
                                     files, "no_gpu", render_json_string(inspection->why_no_gpu)));
}
