/* Undoes what editors, browsers and log shippers do to a line. */
#pragma once

#include <stddef.h>

/* Copies `length` bytes at most, and a NUL, without colour codes (also spelled-out ones), byte order marks
 * and trailing space, and with HTML entities, typographic quotes, tabs and no-break spaces made plain. */
void normalize_line(char *out, const char *line, size_t length);
