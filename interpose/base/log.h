/* The library's own messages, on standard error. Control characters are replaced. */
#pragma once

#include "interpose/base/lock.h"

/* One line: "cufence: ...". It is left out if standard error stays full for a second. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2))) BLOCKS;
/* As log_line, but each format only once, and only a few in all. */
void log_once(const char *format, ...) __attribute__((format(printf, 1, 2))) BLOCKS;
/* For check_fatal, which may hold any lock. */
void log_last_words(const char *what);
