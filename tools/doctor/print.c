#include "tools/doctor/print.h"

#include <string.h>

#include "tools/render/render.h"
#include "tools/render/wrap.h"
#include "tools/text/text.h"

enum {
    JSON_FORMAT = 1
};

static const char *const states[] = {
    [CHECK_OK] = "ok", [CHECK_SKIPPED] = "skipped", [CHECK_NOTE] = "note", [CHECK_PROBLEM] = "problem"};

static void print_checks(FILE *out, struct arena *arena, const check_list *checks)
{
    LIST_EACH (check, checks) {
        char *title = arena_copy(arena, check->name);
        for (char *at = title; (at = strchr(at, '_'));)
            *at = ' ';
        const char *lead = arena_printf(arena, "  %-8s %-15s ", states[check->state], title);
        int column = (int)strlen(lead);
        wrap_print(out, lead, column, text_printable(arena, check->detail));
        if (check->remedy)
            wrap_print(out, arena_printf(arena, "%*s", column, ""), column, check->remedy);
    }
}

static void print_device(FILE *out, struct arena *arena, const json_t *facts, bool alone)
{
    const char *model = json_string_value(json_object_get(facts, "model")),
               *arch = json_string_value(json_object_get(facts, "arch"));
    const json_t *memory = json_object_get(facts, "memory"), *peers = json_object_get(facts, "peers");
    fprintf(out, "\nGPU %lld: %s", json_integer_value(json_object_get(facts, "index")),
            model ? text_printable(arena, model) : "unknown model");
    if (arch)
        fprintf(out, ", %s", arch);
    if (json_is_integer(memory))
        fprintf(out, ", %.1f GiB", json_number_value(memory) / (1 << 30));
    if (!alone)
        fputs(json_array_size(peers) ? ", peers" : ", no peers", out);
    for (size_t i = 0; i < json_array_size(peers); i++)
        fprintf(out, " %lld", json_integer_value(json_array_get(peers, i)));
    fputc('\n', out);
}

void print_checkup_text(FILE *out, struct checkup *checkup)
{
    struct arena *arena = &checkup->arena;
    fputs("cufence " CUFENCE_VERSION "\n", out);
    print_checks(out, arena, &checkup->setup);
    LIST_EACH (device, &checkup->devices) {
        print_device(out, arena, device->facts, checkup->devices.count == 1);
        print_checks(out, arena, &device->checks);
    }
    fputs("\nEvidence after a fault\n", out);
    print_checks(out, arena, &checkup->sources);
    fprintf(out, "\n%s, %s, %zu skipped.%s\n",
            text_count(arena, checkup_count(checkup, CHECK_PROBLEM), "problem", "problems"),
            text_count(arena, checkup_count(checkup, CHECK_NOTE), "note", "notes"),
            checkup_count(checkup, CHECK_SKIPPED),
            checkup->simulated ? " These results are simulated: no real GPU was tried." : "");
}

static json_t *checks_object(const check_list *checks)
{
    json_t *object = json_object();
    LIST_EACH (check, checks)
        json_object_set_new(object, check->name,
                            json_pack("{sssoss?}", "state", states[check->state], "detail",
                                      render_json_string(check->detail), "remedy", check->remedy));
    return object;
}

void print_checkup_json(FILE *out, struct checkup *checkup)
{
    json_t *devices = json_array();
    LIST_EACH (device, &checkup->devices) {
        json_t *object = json_copy(device->facts);
        json_object_set_new(object, "checks", checks_object(&device->checks));
        json_array_append_new(devices, object);
    }
    render_json_value(out, json_pack("{sisssbsIs{sO?sO?}sososo}", "format", JSON_FORMAT, "version",
                                     CUFENCE_VERSION, "simulated", checkup->simulated, "problems",
                                     (json_int_t)checkup_count(checkup, CHECK_PROBLEM), "driver", "version",
                                     json_object_get(checkup->survey, "version"), "path",
                                     json_object_get(checkup->survey, "path"), "setup",
                                     checks_object(&checkup->setup), "devices", devices, "evidence",
                                     checks_object(&checkup->sources)));
}
