#include "interpose/faults/assertions.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "interpose/base/elf_file.h"
#include "interpose/base/hot.h"
#include "interpose/base/numbers.h"
#include "interpose/base/time.h"
#include "interpose/journal/file.h"

/* Each failed thread prints a line, and the first is enough. The lock is that of stderr. */
LARGE static char printed[16 << 10];
static _Atomic size_t length;

__attribute__((format(printf, 2, 0))) static int print(FILE *stream, const char *format, va_list arguments)
{
    if (stream == stderr) {
        va_list copy;
        va_copy(copy, arguments);
        flockfile(stream);
        int added = vsnprintf(printed + length, sizeof printed - length, format, copy);
        length = at_most(length + (size_t)(added > 0 ? added : 0), sizeof printed - 1);
        funlockfile(stream);
        va_end(copy);
    }
    return vfprintf(stream, format, arguments);
}

void assertions_listen(void)
{
    struct loaded_object library;
    struct elf_file file;
    struct loader_patch patch = {.value = (void *)print};
    if (!loader_object_named("libcuda.so", &library) || !elf_file_open(&library, &file))
        return;
    if (elf_file_imports(&file, "vfprintf", &patch.word, 1))
        loader_patch(&patch, 1);
    elf_file_close(&file);
}

static bool has_whole_line(void)
{
    return memchr(printed, '\n', length);
}

void assertions_await(void)
{
    for (struct deadline deadline = time_deadline(100 * MILLISECOND);
         !has_whole_line() && time_pause(&deadline);)
        continue;
}

void assertions_save(void)
{
    if (length)
        file_trailer("driver output", printed, length);
}
