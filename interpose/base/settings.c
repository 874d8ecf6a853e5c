#include "interpose/base/settings.h"

#include <pthread.h>
#include <stdatomic.h>

#include "interpose/base/log.h"

static struct options options;
static atomic_bool loaded;

static void complain(const char *message)
{
    log_line("%s (ignored)", message);
}

static void load(void)
{
    options_load(&options, complain);
    loaded = true;
}

const struct options *settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!loaded)
        pthread_once(&once, load);
    return &options;
}
