/* Sharing cuMemAlloc's memory with another process. As on a GPU, the whole block around a buffer is shared.
 * The other process opens the block's file through /proc. */
#include "tests/sim/memory.h"
#include "tests/sim/work.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utlist.h>

/* What a CUipcMemHandle holds. */
struct ticket {
    pid_t owner;
    int file;
    ino_t inode; /* tells the file from a later one with its number */
    uint64_t block_size, offset, size;
};
_Static_assert(sizeof(struct ticket) <= sizeof(CUipcMemHandle), "a ticket fits in a handle");

struct import {
    struct ticket ticket;
    uint64_t address, buffer_id;
    int opens;
    struct import *next;
};

static struct import *imports;

ENTRY(cuIpcGetMemHandle, 4010, IN_CONTEXT, (CUipcMemHandle *, handle), (CUdeviceptr, address))
{
    const struct buffer *buffer = buffer_find(address);
    if (!handle || !buffer || buffer->pool || buffer->imported)
        return CUDA_ERROR_INVALID_VALUE;
    int file = buffer_share_block(buffer);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0)
        return CUDA_ERROR_OPERATING_SYSTEM;
    struct range block = mmu_find(address, 1)->range;
    struct ticket ticket = {getpid(),    file, status.st_ino, block.size, buffer->range.start - block.start,
                            buffer->size};
    *handle = (CUipcMemHandle){0};
    memcpy(handle->reserved, &ticket, sizeof ticket);
    return CUDA_SUCCESS;
}

/* NULL if its context has been destroyed since. */
static struct buffer *buffer_of(const struct import *import)
{
    struct buffer *buffer = buffer_find(import->address);
    return buffer && buffer->id == import->buffer_id ? buffer : NULL;
}

static int open_file(const struct ticket *ticket)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", ticket->owner, ticket->file);
    return stat(path, &status) == 0 && status.st_ino == ticket->inode ? open(path, O_RDWR | O_CLOEXEC) : -1;
}

static CUresult import_block(CUdeviceptr *opened, const struct ticket *ticket, int file)
{
    struct buffer *buffer = buffer_allocate(context_owner()->arena, ticket->block_size);
    if (!buffer)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (!range_back_by_file(mmu_find(buffer->range.start, 1)->bytes, ticket->block_size, file)) {
        buffer_free(buffer, 0);
        return CUDA_ERROR_OPERATING_SYSTEM;
    }
    struct import *import = entry_allocate(sizeof *import);
    buffer_narrow(buffer, ticket->offset, ticket->size);
    buffer->imported = true;
    *import = (struct import){*ticket, buffer->range.start, buffer->id, .opens = 1};
    LL_PREPEND(imports, import);
    *opened = import->address;
    return CUDA_SUCCESS;
}

static CUresult open_handle(CUdeviceptr *opened, const CUipcMemHandle *handle, unsigned flags)
{
    struct ticket ticket;
    memcpy(&ticket, handle->reserved, sizeof ticket);
    if (!opened || flags != CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)
        return CUDA_ERROR_INVALID_VALUE;
    if (ticket.owner == getpid())
        return CUDA_ERROR_INVALID_CONTEXT;
    struct import *import;
    LL_FOREACH (imports, import) {
        if (memcmp(&import->ticket, &ticket, sizeof ticket) == 0 && buffer_of(import)) {
            import->opens++;
            *opened = import->address;
            return CUDA_SUCCESS;
        }
    }
    int file = open_file(&ticket);
    if (file < 0)
        return CUDA_ERROR_INVALID_HANDLE;
    CUresult result = import_block(opened, &ticket, file);
    close(file);
    return result;
}

ENTRY(cuIpcOpenMemHandle, 4010, IN_CONTEXT, (CUdeviceptr *, opened), (CUipcMemHandle, handle),
      (unsigned, flags))
{
    return open_handle(opened, &handle, flags);
}

ENTRY(cuIpcOpenMemHandle_v2, 11000, IN_CONTEXT, (CUdeviceptr *, opened), (CUipcMemHandle, handle),
      (unsigned, flags))
{
    return open_handle(opened, &handle, flags);
}

ENTRY(cuIpcCloseMemHandle, 4010, IN_CONTEXT, (CUdeviceptr, address))
{
    struct import *import;
    if (buffer_find(address) && buffer_find(address)->imported)
        queue_wait_device(context_owner()->device);
    LL_SEARCH_SCALAR(imports, import, address, address);
    struct buffer *buffer = import ? buffer_of(import) : NULL;
    if (!buffer)
        return CUDA_ERROR_INVALID_VALUE;
    if (--import->opens == 0) {
        buffer_free(buffer, 0);
        LL_DELETE(imports, import);
        free(import);
    }
    return CUDA_SUCCESS;
}
