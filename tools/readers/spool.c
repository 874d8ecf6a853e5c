#include "tools/readers/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

/* tee copies a pipe's bytes without consuming them. */
static ssize_t peek_pipe_once(int descriptor, void *start, size_t size)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    ssize_t got = tee(descriptor, ends[1], size, 0);
    got = got > 0 ? read(ends[0], start, size) : got;
    close(ends[0]);
    close(ends[1]);
    return got;
}

/* The first bytes may come in several pieces, and there is no call that waits for more of them. */
static ssize_t peek_pipe(int descriptor, void *start, size_t size)
{
    for (bool closed = false;; closed = poll(&(struct pollfd){.fd = descriptor}, 1, 10) != 0) {
        ssize_t got = peek_pipe_once(descriptor, start, size);
        if (got <= 0 || (size_t)got == size || closed)
            return got;
    }
}

size_t spool_peek(int descriptor, void *start, size_t size)
{
    ssize_t got = pread(descriptor, start, size, 0);
    if (got < 0 && errno == ESPIPE)
        got = recv(descriptor, start, size, MSG_PEEK | MSG_WAITALL);
    if (got < 0 && errno == ENOTSOCK)
        got = peek_pipe(descriptor, start, size);
    return got > 0 ? (size_t)got : 0;
}

int spool_to_file(int descriptor, uint64_t limit)
{
    char block[1 << 16];
    if (lseek(descriptor, 0, SEEK_CUR) >= 0)
        return fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    int copy = memfd_create("input", MFD_CLOEXEC);
    for (uint64_t total = 0; copy >= 0;) {
        ssize_t size = read(descriptor, block, sizeof block);
        if (size == 0)
            break;
        if (size > 0 && (total += (uint64_t)size) > limit)
            errno = EFBIG;
        if (size < 0 || total > limit || write(copy, block, (size_t)size) != size) {
            int error = errno;
            close(copy);
            errno = error;
            return -1;
        }
    }
    return copy;
}
