/* Formatting for reports, and escaping, so that a job's strings cannot control a terminal or a shell. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "tools/text/arena.h"

/* Valid UTF-8 in which control characters, direction overrides and stray bytes are spelled \xNN or \uNNNN. */
const char *text_printable(struct arena *arena, const char *text);
/* Valid UTF-8 with stray bytes replaced by U+FFFD, for JSON, which escapes control characters itself. */
const char *text_utf8(struct arena *arena, const char *text);
/* One shell word that means exactly this text. */
const char *text_shell_word(struct arena *arena, const char *text);
/* As text_shell_word, and never taken for an option. */
const char *text_shell_path(struct arena *arena, const char *path);

/* "33,408" */
const char *text_number(struct arena *arena, uint64_t number);
/* "1 byte", "33,408 bytes" */
const char *text_count(struct arena *arena, uint64_t number, const char *one, const char *many);
const char *text_bytes(struct arena *arena, uint64_t number);
/* "12.8" for 128; NULL for 0. */
const char *text_toolkit(struct arena *arena, unsigned toolkit);
/* Two lower-case digits a byte: "00ff" */
const char *text_hex(struct arena *arena, const unsigned char *bytes, size_t size);
/* "head, tail", or whichever of the two is not NULL. */
const char *text_join(struct arena *arena, const char *head, const char *tail);

const char *text_or_empty(const char *text);
/* The part after the last slash, or backslash if the path starts as one of Windows does. */
const char *text_file_name(const char *path);
/* False if either is NULL. */
bool text_is_same(const char *left, const char *right);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* `parts` ends with NULL. A NULL `text` holds none. */
bool text_contains_any(const char *text, const char *const *parts);

#define ANY_OF(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Prints "cufence: ..." and a newline to standard error, made printable. */
void text_complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
