#include <inttypes.h>

#include "tools/render/render.h"
#include "tools/text/text.h"

enum {
    JSON_FORMAT = 1
};

json_t *render_json_string(const char *text)
{
    if (!text)
        return json_null();
    struct arena arena = {0};
    json_t *string = json_string(text_utf8(&arena, text));
    arena_release(&arena);
    return string;
}

void render_json_value(FILE *out, json_t *value)
{
    json_dumpf(value, out, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    fputc('\n', out);
    json_decref(value);
}

static void set_text(json_t *object, const char *key, const char *text)
{
    if (text)
        json_object_set_new(object, key, render_json_string(text));
}

static void set_number(json_t *object, const char *key, struct maybe number)
{
    if (number.known)
        json_object_set_new(object, key, json_integer(number.value));
}

static void set_address(json_t *object, const char *key, struct maybe address)
{
    if (address.known)
        json_object_set_new(object, key, json_sprintf("0x%" PRIx64, (uint64_t)address.value));
}

static void set_triple(json_t *object, const char *key, struct triple triple)
{
    if (triple.known)
        json_object_set_new(
            object, key,
            json_pack("[III]", (json_int_t)triple.x, (json_int_t)triple.y, (json_int_t)triple.z));
}

/* Sets an object or array unless it is empty. */
static void set_filled(json_t *object, const char *key, json_t *value)
{
    if (json_object_size(value) || json_array_size(value))
        json_object_set(object, key, value);
    json_decref(value);
}

static json_t *texts(const text_list *list)
{
    json_t *array = json_array();
    LIST_EACH (text, list)
        json_array_append_new(array, render_json_string(*text));
    return array;
}

static json_t *frames(const frame_list *list)
{
    json_t *array = json_array();
    LIST_EACH (frame, list) {
        json_t *object = json_object();
        set_text(object, "file", frame->file);
        set_number(object, "line", (struct maybe){frame->line != 0, frame->line});
        set_text(object, "function", frame->function);
        set_text(object, "source", frame->source);
        set_text(object, "module", frame->module);
        set_address(object, "offset", (struct maybe){frame->module != NULL, (int64_t)frame->offset});
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *with_trace(json_t *object, const struct trace *trace)
{
    set_filled(object, "python", frames(&trace->python));
    set_filled(object, "native", frames(&trace->native));
    set_filled(object, "compiled_from", frames(&trace->compiled));
    set_text(object, "remark", trace->remark);
    return object;
}

static json_t *kernel(const struct kernel_facts *facts)
{
    json_t *object = json_object();
    set_text(object, "name", facts->name);
    set_text(object, "short_name", facts->short_name);
    set_text(object, "library", facts->library);
    set_text(object, "library_version", facts->library_version);
    set_text(object, "toolkit", facts->toolkit);
    set_text(object, "runs_as", facts->runs_as);
    set_filled(object, "built_for", texts(&facts->built_for));
    set_triple(object, "grid", facts->grid);
    set_triple(object, "block_size", facts->block_size);
    set_triple(object, "block", facts->block);
    set_triple(object, "thread", facts->thread);
    set_address(object, "offset", facts->offset);
    set_text(object, "file", facts->file);
    set_number(object, "line", (struct maybe){facts->line != 0, facts->line});
    return object;
}

static json_t *buffer(const struct buffer_facts *facts)
{
    json_t *object = json_object();
    set_address(object, "address", facts->address);
    set_number(object, "size", facts->size);
    set_number(object, "argument", facts->argument);
    set_number(object, "device", facts->device);
    set_number(object, "argument_offset", facts->offset);
    set_text(object, "parameter", facts->parameter);
    set_text(object, "dtype", facts->dtype);
    set_text(object, "taken_as", facts->taken_as);
    set_text(object, "name", facts->name);
    if (facts->has_shape) {
        json_t *shape = json_array();
        LIST_EACH (edge, &facts->shape)
            json_array_append_new(shape, json_integer((json_int_t)*edge));
        json_object_set_new(object, "shape", shape);
    }
    return object;
}

static json_t *process(const struct process_facts *facts)
{
    json_t *object = json_object();
    set_text(object, "host", facts->host);
    set_number(object, "pid", facts->pid);
    set_number(object, "rank", facts->rank);
    set_number(object, "gpu", facts->gpu);
    set_text(object, "gpu_model", facts->gpu_model);
    return object;
}

static json_t *processes(const struct process_facts *items, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, process(&items[i]));
    return array;
}

static json_t *candidates(const struct finding *finding)
{
    json_t *array = json_array();
    LIST_EACH (candidate, &finding->candidates) {
        json_t *object = json_object();
        set_text(object, "description", candidate->description);
        set_text(object, "kernel", candidate->kernel);
        set_filled(object, "buffer", buffer(&candidate->buffer));
        json_array_append_new(array, with_trace(object, &candidate->trace));
    }
    return array;
}

static json_t *arguments(const struct finding *finding)
{
    json_t *array = json_array();
    LIST_EACH (argument, &finding->arguments) {
        json_t *object = json_pack("{so}", "buffer", buffer(&argument->buffer)), *last = json_object();
        set_text(last, "work", argument->last_work);
        set_filled(object, "last_given", with_trace(last, &argument->last_given));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *citations(const struct finding *finding)
{
    json_t *array = json_array();
    LIST_EACH (citation, &finding->citations) {
        json_t *object = json_object();
        set_text(object, "file", citation->file);
        set_number(object, "line", KNOWN(citation->line));
        set_text(object, "role", citation->role);
        set_text(object, "text", citation->text);
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *one_finding(const struct finding *finding)
{
    static const char *const trace_keys[] = {
#define X(enumerator, key, label) key,
        TRACE_ROLES(X)
#undef X
    };
    json_t *object = json_object(), *tiles = json_array();
    set_text(object, "kind", finding_kind_name(finding->kind));
    set_text(object, "severity", finding->severity == SEVERITY_ERROR ? "error" : "warning");
    set_text(object, "certainty", finding_certainty_name(finding->certainty));
    set_text(object, "access", finding_access_name(finding->access));
    set_text(object, "call", finding->call);
    set_number(object, "error", finding->error);
    set_filled(object, "kernel", kernel(&finding->kernel));
    set_filled(object, "buffer", buffer(&finding->buffer));
    set_address(object, "address", finding->address);
    set_address(object, "pc", finding->pc);
    set_number(object, "distance", finding->distance);
    set_number(object, "reach", finding->reach);
    LIST_EACH (tile, &finding->tiles)
        json_array_append_new(tiles, json_integer(*tile));
    set_filled(object, "tiles", tiles);
    LIST_EACH (detail, &finding->details)
        json_object_set_new(object, detail->key,
                            detail->text ? render_json_string(detail->text) : json_integer(detail->number));
    with_trace(object, &finding->traces[TRACE_LAUNCHED]);
    for (int role = 0; role < TRACE_COUNT; role++)
        if (trace_keys[role])
            set_filled(object, trace_keys[role], with_trace(json_object(), &finding->traces[role]));
    set_filled(object, "candidates", candidates(finding));
    set_filled(object, "arguments", arguments(finding));
    set_filled(object, "citations", citations(finding));
    set_filled(object, "process", process(&finding->process));
    set_filled(object, "also_in", processes(finding->also_in.items, finding->also_in.count));
    set_number(object, "count", KNOWN(finding->count));
    set_text(object, "source", finding->source);
    set_text(object, "suppress", finding->suppress);
    json_object_set_new(object, "facts", texts(&finding->facts));
    json_object_set_new(object, "notes", texts(&finding->notes));
    json_object_set_new(object, "next", texts(&finding->next));
    return object;
}

static json_t *coverage(const struct coverage *counts)
{
    if (!counts->known)
        return json_null();
    json_t *list = json_array();
    LIST_EACH (sort, &counts->not_checked) {
        json_t *entry = json_pack("{ss}", "what", sort->what);
        set_number(entry, "count", (struct maybe){sort->count != 0, (int64_t)sort->count});
        json_array_append_new(list, entry);
    }
    json_t *object = json_pack("{sIsIsIsI}", "launches", (json_int_t)counts->launches, "guarded",
                               (json_int_t)counts->guarded, "redzoned", (json_int_t)counts->redzoned,
                               "unchecked", (json_int_t)counts->unchecked);
    set_filled(object, "not_checked", list);
    return object;
}

void render_json(FILE *out, struct report *report)
{
    json_t *findings = json_array();
    LIST_EACH (finding, &report->findings)
        json_array_append_new(findings, one_finding(*finding));
    json_t *root = json_pack("{sisssososbso}", "format", JSON_FORMAT, "version", CUFENCE_VERSION, "findings",
                             findings, "coverage", coverage(&report->coverage), "partial", report->partial,
                             "notes", texts(&report->notes));
    set_filled(root, "victims", processes(report->victims.items, report->victims.count));
    render_json_value(out, root);
}
