#include "tools/readers/logs/formats/sanitizer_place.h"

enum {
    NONE = -1
};

/* Where a pattern leaves each part: the name and the file in texts[], the offset and the line in numbers[].
 */
static const struct {
    const char *pattern;
    int name, file, offset, line;
} shapes[] = {
    /* Before CUDA 12.3 the offset came first. */
    {"^0x%x in %p:%u:%s$", 1, 0, 0, 1},  {"^0x%x in %s$", 0, NONE, 0, NONE}, {"^0x%x$", NONE, NONE, 0, NONE},
    {"^%s+0x%x in %s:%u%_", 0, 1, 0, 1}, {"^%s:0x%x in %s:%u$", 0, 1, 0, 1}, {"^%s+0x%x", 0, NONE, 0, NONE},
    {"^%s in %s:%u%_", 0, 1, NONE, 0},   {"^%p:%u$", NONE, 0, NONE, 0},      {"^?", NONE, NONE, NONE, NONE},
    {"^%s$", 0, NONE, NONE, NONE},
};

void sanitizer_place_read(struct scan *scan, struct kernel_facts *kernel, const char *text)
{
    struct match found;
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        if (!match(text, shapes[i].pattern, &found))
            continue;
        if (shapes[i].name != NONE)
            kernel->name = scan_keep(scan, found.texts[shapes[i].name]);
        if (shapes[i].offset != NONE)
            kernel->offset = KNOWN(found.numbers[shapes[i].offset]);
        if (shapes[i].file != NONE) {
            kernel->file = scan_keep(scan, found.texts[shapes[i].file]);
            kernel->line = (uint32_t)found.numbers[shapes[i].line];
        }
        return;
    }
}

void sanitizer_place_read_caller(struct scan *scan, struct kernel_facts *kernel, const char *text)
{
    struct match found;
    if (!text_starts_with(text, "NVIDIA Internal") &&
        match_any(text,
                  ANY_OF("^%s+0x%x", "^%*:%d:%s [0x", "^%s [0x", "^%*:%d:%s (%* : 0x", "^%s (%* : 0x",
                         "^%s in ", "^%s$"),
                  &found))
        kernel->name = scan_keep(scan, found.texts[0]);
}
