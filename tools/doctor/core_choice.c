#include "tools/doctor/core_choice.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "interpose/shared/options/options.h"
#include "tools/doctor/gpu.h"
#include "tools/doctor/machine.h"
#include "tools/doctor/runner.h"
#include "tools/render/render.h"

enum {
    PROBE_SECONDS = 30
};

static const char *first_line(struct arena *arena, const char *path)
{
    char line[256] = "";
    FILE *file = fopen(path, "re");
    if (file && !fgets(line, sizeof line, file))
        *line = '\0';
    if (file)
        fclose(file);
    return arena_copy_n(arena, line, strcspn(line, "\n"));
}

/* The cache holds for one boot and one driver. The driver's file has the exact version in its name. */
static json_t *cache_key(struct arena *arena)
{
    int version = 0;
    driver.cuDriverGetVersion(&version);
    return render_json_string(arena_printf(
        arena, "%s %d %s", first_line(arena, "/proc/sys/kernel/random/boot_id"), version, gpu_driver_path()));
}

/* One file a host, because the nodes of a cluster share a home. NULL if there is no place for it. */
static const char *cache_path(struct arena *arena)
{
    char host[HOST_NAME_MAX + 1] = "";
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (!cache || *cache != '/')
        cache = home && *home == '/' ? arena_printf(arena, "%s/.cache", home) : NULL;
    gethostname(host, sizeof host - 1);
    host[strcspn(host, "/")] = '\0';
    return cache ? arena_printf(arena, "%s/cufence/core-%s.json", cache, host) : NULL;
}

/* Ranks start together, so the file is renamed into place. After a failure the next run only probes again. */
static void save_cache(struct arena *arena, const char *path, const json_t *answer)
{
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/'))
        mkdir(arena_copy_n(arena, path, (size_t)(slash - path)), 0700);
    char *draft = arena_printf(arena, "%s.XXXXXX", path);
    int descriptor = mkstemp(draft);
    if (descriptor < 0)
        return;
    bool written = json_dumpfd(answer, descriptor, 0) == 0;
    if (close(descriptor) != 0 || !written || rename(draft, path) != 0)
        unlink(draft);
}

/* Returns the cached results for this boot and driver; an object with only the key if there are none. */
static json_t *load_cache(struct arena *arena, const char *path)
{
    json_t *key = cache_key(arena), *known = path ? json_load_file(path, 0, NULL) : NULL;
    if (!json_equal(key, json_object_get(known, "key"))) {
        json_decref(known);
        known = json_pack("{sO}", "key", key);
    }
    json_decref(key);
    return known;
}

/* Returns NULL if the probe could not tell. That is not cached: a busy GPU or MPS may be gone by the next
 * run. */
static const json_t *cached_or_probed(struct arena *arena, const char *path, json_t *known, const char *probe,
                                      const char *fact)
{
    if (!json_is_boolean(json_object_get(known, fact))) {
        json_t *output = runner_run(arena, &(struct probe_request){probe, .seconds = PROBE_SECONDS}).output;
        if (json_object_set(known, fact, json_object_get(output, fact)) == 0 && path)
            save_cache(arena, path, known);
        json_decref(output);
    }
    return json_object_get(known, fact);
}

bool core_choice_wants_dumps(struct arena *arena, unsigned evidence)
{
    if (machine_other_tool() || machine_has_mps() ||
        ((evidence & EVIDENCE_KERNEL_LOG) && !machine_kernel_log_trouble()) || gpu_open())
        return false;
    const char *path = cache_path(arena);
    json_t *known = load_cache(arena, path);
    const json_t *record =
        evidence & EVIDENCE_RECORD ? cached_or_probed(arena, path, known, "query", "record") : json_false();
    const json_t *dumps = json_is_false(record) ? cached_or_probed(arena, path, known, "arm", "dumps") : NULL;
    bool wanted = json_is_true(dumps);
    json_decref(known);
    return wanted;
}
