/* The live buffers that a node was given. The heap quarantines one that is freed while it has a reference. */
#pragma once

#include "interpose/heap/heap.h"

struct references {
    struct reference {
        uint64_t address, buffer; /* its id */
    } * items;
    size_t count;
};

struct references references_add(const struct pointer_arguments *pointers) REQUIRES(main_lock);
void references_drop(struct references *references) REQUIRES(main_lock);
