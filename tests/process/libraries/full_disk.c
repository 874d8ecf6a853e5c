/* Preloaded, it stands for a disk with no room, or with FILLS_LATER set for one that has room only for the
 * start of a file. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

int posix_fallocate(int descriptor, off_t offset, off_t length)
{
    return getenv("FILLS_LATER") && offset == 0 && fallocate(descriptor, 0, offset, length) == 0 ? 0 : ENOSPC;
}
