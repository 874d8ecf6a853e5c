/* Whose code a path is: the job's own, or something that it installed. The library and the command must
 * agree on this, because a suppression names the line that a report shows. */
#pragma once

#include <stdbool.h>
#include <string.h>

static inline bool ownership_is_installed_python(const char *file)
{
    return strstr(file, "/site-packages/") || strstr(file, "/dist-packages/") ||
           strstr(file, "/lib/python3") || strstr(file, "/torchinductor_") ||
           strncmp(file, "<frozen ", 8) == 0;
}

static inline bool ownership_name_starts_with_any(const char *path, const char *const *prefixes)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    for (; *prefixes; prefixes++)
        if (strncmp(name, *prefixes, strlen(*prefixes)) == 0)
            return true;
    return false;
}

/* NVIDIA's closed libraries above the runtime. */
static inline bool ownership_is_vendor_library(const char *path)
{
    static const char *const prefixes[] = {"libcublas",   "libcudnn",   "libcufft",    "libcusolver",
                                           "libcusparse", "libcurand",  "libcutensor", "libnccl",
                                           "libnvinfer",  "libnvoptix", NULL};
    return ownership_name_starts_with_any(path, prefixes);
}

static inline bool ownership_is_system_library(const char *path)
{
    static const char *const prefixes[] = {"libcudart", "libcuda.",   "libc.so", "libc-",   "libpthread",
                                           "libstdc++", "libcufence", "libasan", "libtsan", NULL};
    return ownership_name_starts_with_any(path, prefixes) || ownership_is_vendor_library(path);
}

/* A header of the compiler, the toolkit or an installed library, whose code ends up in the job's own files.
 */
static inline bool ownership_is_library_header(const char *file)
{
    static const char *const parts[] = {
        "/usr/include/", "/include/c++/",  "-packages/",        "/cuda_runtime.h",
        "/crt/",         "/include/cccl/", "/include/cuda/",    "/thrust/",
        "/include/cub/", "/include/cute/", "/include/cutlass/", NULL};
    const char *const *part = parts;
    while (*part && !strstr(file, *part))
        part++;
    return *part;
}
