#include "tools/readers/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* Gives 0, or an errno. */
static int copy_all(struct decompress *input, int copy, uint64_t limit)
{
    char block[1 << 16];
    uint64_t total = 0;
    for (size_t size; (size = decompress_read(input, block, sizeof block));) {
        if ((total += size) > limit)
            return EFBIG;
        ssize_t written = write(copy, block, size);
        if (written != (ssize_t)size)
            return written < 0 ? errno : ENOSPC;
    }
    return input->error;
}

int spool_to_file(struct decompress *input, uint64_t limit)
{
    if (input->is_file && !input->gzip && !input->zstd)
        return fcntl(fileno(input->file), F_DUPFD_CLOEXEC, 0);
    int copy = memfd_create("input", MFD_CLOEXEC), error = copy < 0 ? 0 : copy_all(input, copy, limit);
    if (!error)
        return copy;
    close(copy);
    errno = error;
    return -1;
}
