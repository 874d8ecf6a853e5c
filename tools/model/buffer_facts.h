/* What a report says of a buffer. NULL and a false `known` mean "not known". */
#pragma once

#include "tools/model/maybe.h"
#include "tools/text/arena.h"

struct buffer_facts {
    struct maybe address, size, argument, device;
    struct maybe offset;   /* of the pointer, if its argument is a struct */
    const char *parameter; /* the kernel's name for the pointer: "flags", or "plan.scale" */
    const char *dtype;     /* the live tensor's, or else that of the kernel's pointer */
    const char *taken_as;  /* the type of the kernel's pointer, if it has another size than the tensor's */
    const char *name;      /* of a variable, or a module's parameter, that holds all of the buffer */
    bool has_shape;
    LIST(uint64_t) shape;
};

/* "argument 1, a buffer of 33,408 bytes", or "`cache` (argument 2), float16[4096, 64], 524,288 bytes" */
const char *buffer_facts_text(struct arena *arena, const struct buffer_facts *facts);
/* Only its start: "argument 1", "`cache` (argument 2)", or else "a buffer of 33,408 bytes". */
const char *buffer_facts_label(struct arena *arena, const struct buffer_facts *facts);
/* The type of an element as the kernel sees it, or NULL; and its size, or 0. */
const char *buffer_facts_kernel_dtype(const struct buffer_facts *facts);
uint32_t buffer_facts_element(const struct buffer_facts *facts);
