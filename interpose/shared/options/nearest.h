/* "Did you mean": the right word closest to a wrong one. */
#pragma once

#include <stddef.h>

/* `words` holds at least one word. Case, and - against _, make no difference. */
const char *nearest_word(const char *wrong, const char *const *words, size_t count);
