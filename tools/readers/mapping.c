#include "tools/readers/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

const char *mapping_open(int descriptor, struct span *file)
{
    struct stat status;
    *file = (struct span){0};
    if (fstat(descriptor, &status) != 0)
        return strerror(errno);
    if (!S_ISREG(status.st_mode))
        return "it is a pipe or a device; save its contents in a file first";
    if (!status.st_size)
        return NULL;
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED)
        return strerror(errno);
    *file = (struct span){bytes, (size_t)status.st_size};
    return NULL;
}

const char *mapping_open_path(const char *path, bool follow, struct span *file)
{
    struct stat status;
    if ((follow ? stat(path, &status) : lstat(path, &status)) != 0)
        return strerror(errno);
    if (!S_ISREG(status.st_mode))
        return "it is not a regular file";
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | (follow ? 0 : O_NOFOLLOW));
    if (descriptor < 0)
        return strerror(errno);
    const char *failure = mapping_open(descriptor, file);
    close(descriptor);
    return failure;
}

void mapping_close(struct span file)
{
    if (file.bytes)
        munmap((void *)file.bytes, file.size);
}

void mapping_pass(struct mapping_sweep *sweep, size_t bytes)
{
    if (!sweep->file.bytes || (sweep->passed += bytes) < MAPPING_SWEEP_BYTES)
        return;
    madvise((void *)sweep->file.bytes, sweep->file.size, MADV_DONTNEED);
    sweep->passed = 0;
}
