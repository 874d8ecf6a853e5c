#include "interpose/base/settings.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "interpose/base/log.h"

static struct options options;
static bool driver_logs;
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
    loaded = true;
}

const struct options *settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!loaded)
        pthread_once(&once, load);
    return &options;
}

bool settings_driver_logs(void)
{
    settings();
    return driver_logs;
}
