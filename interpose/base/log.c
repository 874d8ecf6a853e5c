#include "interpose/base/log.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "interpose/base/check.h"

enum {
    MOST_WARNINGS = 16,
    LONGEST_LINE = 1024, /* a pipe that has any room takes this much at once */
    LONGEST_WAIT_MS = 1000
};

/* Standard error may be a pipe that is full or closed, or a file at its size limit. The wait or the signal
 * for that must not reach a job that had nothing to print itself. */
static void write_harmlessly(const char *line, size_t length)
{
    sigset_t signals, before;
    if (poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, LONGEST_WAIT_MS) == 0)
        return;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals, &before);
    if (write(STDERR_FILENO, line, length) < 0 && (errno == EPIPE || errno == EFBIG)) {
        sigdelset(&signals, errno == EPIPE ? SIGXFSZ : SIGPIPE);
        sigtimedwait(&signals, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

__attribute__((format(printf, 1, 0))) static void write_line(const char *format, va_list args)
{
    ASSERT_IN_TESTS(!lock_innermost_held());
    char line[LONGEST_LINE] = "cufence: ";
    size_t length = strlen(line);
    vsnprintf(line + length, sizeof line - length - 1, format, args);
    for (unsigned char *at = (unsigned char *)line; at[length]; length++)
        if (at[length] < 0x20 || at[length] == 0x7f || (at[length] == 0xc2 && at[length + 1] < 0xa0))
            at[length] = '?';
    line[length++] = '\n';
    write_harmlessly(line, length);
}

void log_line(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    write_line(format, args);
    va_end(args);
}

void log_once(const char *format, ...)
{
    static const char *_Atomic logged[MOST_WARNINGS];
    for (size_t i = 0; i < MOST_WARNINGS; i++) {
        const char *earlier = NULL;
        if (atomic_compare_exchange_strong(&logged[i], &earlier, format)) {
            va_list args;
            va_start(args, format);
            write_line(format, args);
            va_end(args);
            return;
        }
        if (earlier == format)
            return;
    }
}

void log_last_words(const char *what)
{
    char line[LONGEST_LINE];
    snprintf(line, sizeof line,
             "cufence: internal error: %.512s\ncufence: this is a bug in cufence " CUFENCE_VERSION
             ", not in the job; please report it\n",
             what);
    write_harmlessly(line, strlen(line));
}
