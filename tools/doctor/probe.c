#include "tools/doctor/probe.h"

#include <string.h>

#include "tools/doctor/gpu.h"
#include "tools/model/exit_status.h"
#include "tools/render/render.h"
#include "tools/text/text.h"

static const struct {
    const char *name;
    void (*run)(int device);
} probes[] = {{"survey", probe_survey},
              {"device", probe_device},
              {"overrun", probe_overrun},
              {"query", probe_query},
              {"arm", probe_arm}};

void probe_emit(const char *key, json_t *value)
{
    json_t *line = json_pack("{so}", key, value);
    putchar('\n'); /* the driver may have left a line unfinished */
    json_dumpf(line, stdout, JSON_COMPACT);
    json_decref(line);
    putchar('\n');
    fflush(stdout);
}

bool probe_step(const char *key, bool passed)
{
    probe_emit(key, passed ? json_true() : render_json_string(gpu_failure()));
    return passed;
}

int probe_run(const char *name, int device)
{
    for (size_t i = 0; i < sizeof probes / sizeof *probes; i++) {
        if (strcmp(probes[i].name, name) != 0)
            continue;
        const char *failure = gpu_open();
        probe_emit("driver", failure ? render_json_string(failure) : json_true());
        if (!failure)
            probes[i].run(device);
        return STATUS_CLEAN;
    }
    text_complain("there is no probe named %s", name);
    return STATUS_TROUBLE;
}
