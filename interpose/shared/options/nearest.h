/* "Did you mean": the right word closest to a wrong one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* `words` holds at least one word. Case, and - against _, make no difference. */
const char *nearest_word(const char *wrong, const char *const *words, size_t count);
/* Whether one slip of the keyboard, or two in a long word, would turn the right word into the wrong one. */
bool nearest_is_slip(const char *wrong, const char *right);
