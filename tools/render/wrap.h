/* Word wrapping for a terminal. */
#pragma once

#include <stdio.h>

/* Prints `lead`, the text and a newline. Lines break at spaces, by column 110, and go on at `indent`. */
void wrap_print(FILE *out, const char *lead, int indent, const char *text);
