/* The library's own words, on standard error. Control characters are replaced. */
#pragma once

/* One line: "cufence: ...". */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* As say, but each format only once, and only a few in all. */
void log_once(const char *format, ...) __attribute__((format(printf, 1, 2)));
