/* Loaded code. Nothing is compiled: PTX gives each kernel's name, parameters and limits, and a host function
 * of the same name, its twin, does what it would do. */
#pragma once

#include "tests/sim/work.h"

struct parameter {
    size_t offset, size;
};

struct twin {
    const char *name;
    size_t parameter_bytes;
    bool (*run)(const struct task *task); /* false: faulted, or not finished yet */
};

struct kernel {
    char *name;
    const struct twin *twin; /* NULL: it loads but cannot be launched */
    struct parameter *parameters;
    size_t parameter_count, parameter_bytes;
    int registers, most_threads, static_shared;
    uint64_t *launches; /* shared by the kernels of one name */
    struct kernel *next;
};

/* Never freed, so that queued work and graphs may point into it. */
struct image {
    char *ptx; /* without comments; NULL for a binary */
    int target;
    CUresult verdict; /* what loading it on a device gives */
    struct kernel *kernels;
    struct image *next;
};

/* A CUfunction, of a module, or a CUkernel, of a library. */
struct function {
    struct handle handle;
    const struct kernel *kernel;
    struct module *module;
    int most_dynamic_shared;
    bool large_clusters;
    struct function *next;
};

/* A CUmodule, or with no context a CUlibrary. */
struct module {
    struct handle handle;
    struct image *image;
    struct context *context;
    struct module *library; /* that it was made from, or NULL */
    struct function *functions;
    struct global *globals;
    struct module *prev, *next;
};

CUresult image_read(const void *bytes, struct image **made);
CUresult image_read_file(const char *path, struct image **made);
struct kernel *image_add_kernel(struct image *image, const char *name, size_t length);
void image_add_parameter(struct kernel *kernel, size_t size, size_t alignment);

/* Fills in the image from its text. */
CUresult ptx_read(struct image *image, const char *text);
/* The size of a variable in global or constant memory, or 0. */
size_t ptx_global_size(const struct image *image, const char *name);

/* A library if `context` is NULL. */
struct module *module_create(struct image *image, struct context *context);
void module_destroy(struct module *module);
/* Empties the compiler's logs among these options. */
void module_clear_logs(unsigned count, const CUjit_option *options, void **values);
/* The same name gives the same object. */
CUresult module_get_function(struct module *module, const char *name, struct function **found);

/* The function that either kind of handle stands for in this context. */
CUresult library_resolve(CUfunction handle, struct context *context, struct function **found);

int function_most_threads(const struct kernel *kernel);
int function_blocks_per_multiprocessor(const struct kernel *kernel, unsigned threads, size_t dynamic_shared);

const struct twin *twin_find(const char *name);
/* For any kernel whose body is only `ret`. */
extern const struct twin twin_of_empty_kernel;
extern const struct twin redzones_twin;
bool twin_run(const struct task *task);
