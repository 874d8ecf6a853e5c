/* A change to the integers in one saved buffer, for one trial: its suspect elements become 0, except for some
 * that are spared. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct edit {
    uint32_t width; /* of an element: 1, 2, 4 or 8 bytes. With 0, nothing is edited. */
    bool is_unsigned;
    int buffer;
    int64_t low, high;           /* an element is suspect if its value is in this range, ends included */
    uint64_t spared, spared_end; /* the positions from `spared` on, and before `spared_end` */
    bool replaces;               /* spared suspects become `value`, instead of keeping their own */
    int64_t value;
};

int64_t edit_read(const struct edit *edit, const unsigned char *bytes, uint64_t position);
/* The largest value that an element can hold, or with `negative` the least. */
int64_t edit_extreme(const struct edit *edit, bool negative);
/* Edits the part of the buffer that starts `offset` bytes in. Returns whether it holds a suspect. */
bool edit_apply(const struct edit *edit, unsigned char *part, uint64_t offset, size_t size);

static inline bool edit_suspects(const struct edit *edit, int64_t value)
{
    return value >= edit->low && value <= edit->high;
}
