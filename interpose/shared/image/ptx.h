/* What PTX text says about itself. Each function takes any bytes. */
#pragma once

#include "interpose/shared/image/image.h"
#include "interpose/shared/image/span.h"

struct ptx_header {
    struct image_target target;
    unsigned isa;
    unsigned toolkit; /* from the compiler's comment; 0 without one */
};

/* False unless the text opens with .version and .target. */
bool ptx_read_header(struct span text, struct ptx_header *header);
/* False when the text stops inside a declaration, a function or a table. */
bool ptx_is_whole(struct span text);
/* The first toolkit that knows this version of PTX; 0 for those before CUDA 9. */
unsigned ptx_first_toolkit(unsigned isa);
/* As image_parameters. */
int ptx_parameters(struct span text, const char *kernel, struct image_parameter *parameters, size_t most);
