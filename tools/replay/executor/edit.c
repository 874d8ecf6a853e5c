#include "tools/replay/executor/edit.h"

#include <string.h>

/* Hosts and GPUs are little-endian, so a narrow integer is the first bytes of a wide one. */
int64_t edit_read(const struct edit *edit, const unsigned char *bytes, uint64_t position)
{
    uint64_t value = 0, sign = edit->is_unsigned ? 0 : UINT64_C(1) << (8 * edit->width - 1);
    memcpy(&value, bytes + position * edit->width, edit->width);
    return (int64_t)((value ^ sign) - sign);
}

int64_t edit_extreme(const struct edit *edit, bool negative)
{
    int64_t most = INT64_MAX >> (64 - 8 * edit->width);
    if (!edit->is_unsigned)
        return negative ? -most - 1 : most;
    return negative ? 0 : most == INT64_MAX ? most : 2 * most + 1;
}

bool edit_apply(const struct edit *edit, unsigned char *part, uint64_t offset, size_t size)
{
    bool any = false;
    for (uint64_t i = 0, position = offset / edit->width; i < size / edit->width; i++, position++) {
        int64_t value = edit_read(edit, part, i);
        if (!edit_suspects(edit, value))
            continue;
        bool spared = position >= edit->spared && position < edit->spared_end;
        value = !spared ? 0 : edit->replaces ? edit->value : value;
        memcpy(part + i * edit->width, &value, edit->width);
        any = true;
    }
    return any;
}
