/* The files that make-data.sh builds from sample.cu. */
#pragma once

#include <stdio.h>

#include "interpose/shared/image/image.h"
#include "interpose/shared/image/span.h"
#include "tests/support/process.h"
#include "tests/support/suite.h"

#define SAMPLE_KERNEL "_Z5scalePfc6boundsi"

static inline struct span sample_bytes(const char *name)
{
    char path[128];
    struct span bytes;
    snprintf(path, sizeof path, "tests/images/data/%s", name);
    bytes.bytes = (const unsigned char *)process_read(path, &bytes.size);
    return bytes;
}

static inline struct image sample_image(const char *name)
{
    struct image image;
    struct span bytes = sample_bytes(name);
    ck_assert_int_eq(image_open(bytes.bytes, bytes.size, &image), IMAGE_OK);
    return image;
}
