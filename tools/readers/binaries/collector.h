/* Collects the modules that the readers of ELF files, archives and fatbins find into a struct binary. A
 * function that returns false has put the cause into the binary's `error`. */
#pragma once

#include "tools/readers/binaries/binary.h"
#include "tools/readers/mapping.h"

struct collector {
    struct arena *arena;
    struct binary *binary;
    const char *member; /* the archive member being read, or NULL */
    struct mapping_sweep sweep;
};

bool collector_fail(struct collector *collector, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Fails unless the status is IMAGE_OK. `what` is a noun, such as "the cubin". */
bool collector_check(struct collector *collector, enum image_status status, const char *what);
bool collector_add(struct collector *collector, const struct image *image);
/* Adds a target to a module. `entries` is 0 when the target's code lies outside the module, as with -rdc. */
bool collector_add_target(struct collector *collector, struct binary_module *module,
                          struct image_target target, size_t entries);

/* Consumes the next of several fatbins with zeros between them. False at the end, and on failure. */
bool collector_take_fatbin(struct collector *collector, struct span *rest, struct image *image);
bool collector_add_fatbins(struct collector *collector, struct span fatbins);
