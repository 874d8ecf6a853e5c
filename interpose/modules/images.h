/* The code that the job has loaded, by module or library handle. */
#pragma once

#include "interpose/devices/contexts.h"
#include "interpose/shared/image/image.h"

/* `data` or `path` is what the job gave the driver. A module has a context; a library has none. */
void images_add(const void *handle, const void *data, const char *path, CUcontext context)
    EXCLUDES(main_lock);
/* A library's module in one context. */
void images_add_alias(const void *handle, const void *library, CUcontext context) EXCLUDES(main_lock);
void images_remove(const void *handle) EXCLUDES(main_lock);
void images_forget_context(CUcontext context) EXCLUDES(main_lock);

struct image_facts {
    uint32_t id;       /* in the journal; 0 if the handle is not known */
    CUcontext context; /* NULL if it runs in any */
};
struct image_facts images_describe(const void *handle) EXCLUDES(main_lock);
/* Journals an image that the driver would not load. */
uint32_t images_describe_refused(const void *data, const char *path) EXCLUDES(main_lock);

/* As image_parameters. */
int images_parameters(const void *handle, unsigned capability, const char *kernel,
                      struct image_parameter *parameters, size_t most) EXCLUDES(main_lock);
/* Puts the image's bytes into the journal's trailer, if they are at hand and not too many. */
void images_keep(uint32_t id) EXCLUDES(main_lock);
