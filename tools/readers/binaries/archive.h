/* The members of a static library, in the GNU or BSD form of the ar format. */
#pragma once

#include "interpose/shared/image/image.h"
#include "interpose/shared/image/span.h"

#define ARCHIVE_MAGIC "!<arch>\n"
#define ARCHIVE_THIN_MAGIC "!<thin>\n"

struct archive {
    struct span file, long_names;
    size_t offset;
    uint32_t last_indexed;    /* the highest member offset that the symbol index names */
    enum image_status status; /* why archive_next returned false */
};

struct archive_member {
    struct span name, data;
};

/* Start with only `file` set. The symbol index and the table of names come as members too. */
bool archive_next(struct archive *archive, struct archive_member *member);
