/* The GPU code in one shared object, executable, object file, archive, fatbin, cubin or PTX file. */
#pragma once

#include "interpose/shared/image/image.h"
#include "interpose/shared/image/span.h"
#include "tools/text/arena.h"

enum {
    BINARY_MOST_MODULES = 500000,
    BINARY_MOST_TARGETS = 256
};

/* The driver loads a module as a whole, and picks one of its targets. It is usually one source file. */
struct binary_module {
    struct image_summary summary;
    const char *member; /* the archive member that holds it, or NULL */
};

struct binary_target {
    struct image_target target;
    size_t entries;
};

struct binary {
    const char *path;
    const char *error;                  /* why it could not be read; nothing else is set then */
    LIST(struct binary_module) modules; /* those that hold a function */
    LIST(struct binary_target) targets; /* of all entries; SASS, then PTX, each ascending */
    size_t compressed;                  /* the number of compressed entries */
    size_t unlinked;                    /* modules that hold only IR for link-time optimisation */
    unsigned toolkit;                   /* the first module's; 0 when it does not say */
    bool embedded;                      /* the fatbins lay among the program's data, not in nvcc's sections */
};
typedef LIST(struct binary) binary_list;

/* Judges by the start of a file, which must include any comments that PTX opens with. */
bool binary_is_known(struct span start);
/* Whether it has GPU code or an error to show. */
bool binary_is_notable(const struct binary *binary);
/* Sets everything but `path`. Nothing in the result points into `file`. `mapped` says that this is from
 * mapping_open, so that little of it need stay in memory. */
void binary_read(struct arena *arena, struct span file, bool mapped, struct binary *binary);
