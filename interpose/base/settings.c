#include "interpose/base/settings.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "interpose/base/hot.h"
#include "interpose/base/log.h"

LARGE static struct options options;
static bool driver_logs, launches_block;
static atomic_bool loaded;

static void complain(const char *message, bool harmless)
{
    (void)harmless;
    log_line("%s (ignored)", message);
}

static void load(void)
{
    options_load(&options, complain);
    driver_logs = getenv("CUDA_LOG_FILE") != NULL;
    const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");
    launches_block = blocking && strcmp(blocking, "1") == 0;
    loaded = true;
}

const struct options *settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (UNLIKELY(!loaded))
        pthread_once(&once, load);
    return &options;
}

bool settings_driver_logs(void)
{
    settings();
    return driver_logs;
}

bool settings_launches_block(void)
{
    settings();
    return launches_block;
}
