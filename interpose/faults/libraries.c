#include "interpose/faults/libraries.h"

#include <string.h>

#include "interpose/base/loader.h"
#include "interpose/base/lock.h"
#include "interpose/journal/journal.h"

static void note_library(const char *path, void *data)
{
    static const char *const wanted[] = {"libcudart",      "libcublas.", "libcudnn.",    "libnccl.",
                                         "libtorch_cuda.", "libpaddle",  "libdrjit-core"};
    (void)data;
    for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++) {
        if (strncmp(basename(path), wanted[i], strlen(wanted[i])) != 0)
            continue;
        lock_take();
        journal_list_once(SECTION_LIBRARIES, path);
        lock_drop();
    }
}

void libraries_record(void)
{
    loader_each_object(note_library, NULL);
}
