#include "interpose/base/check.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "interpose/base/log.h"

void check_fatal(const char *format, ...)
{
    char what[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    log_last_words(what);
    signal(SIGABRT, SIG_DFL); /* our own handler would read the broken state */
    abort();
}
