#include "interpose/ipc/ipc.h"

#include <stdlib.h>
#include <unistd.h>
#include <utlist.h>

#include "interpose/base/lock.h"
#include "interpose/base/log.h"
#include "interpose/base/numbers.h"
#include "interpose/buffers/foreign.h"
#include "interpose/heap/heap.h"
#include "interpose/ipc/descriptors.h"
#include "interpose/timeline/waits.h"

#define MAGIC UINT64_C(0x3165636e65667563)

struct ticket {
    uint64_t magic, server_id;           /* the owner's */
    struct descriptor_request buffer;    /* its address and id */
    uint64_t piece_length, offset, size; /* as in struct heap_export */
};
_Static_assert(sizeof(struct ticket) <= sizeof(CUipcMemHandle), "it travels as the driver's handle");

static struct import {
    struct ticket ticket;
    struct imported shown;
    CUdeviceptr reserved; /* with a page unmapped on each side */
    unsigned opened;
    struct import *next;
} * imports GUARDED_BY(main_lock);

static _Atomic uint64_t own_server_id;

static int descriptor_of(struct descriptor_request request)
{
    return heap_export_descriptor(job_heap, request.words[0], request.words[1]);
}

/* The driver too refuses freed memory, and that of a stream-ordered pool. */
static CUresult refuse(uint64_t address)
{
    struct heap_buffer answer;
    lock_take(&main_lock);
    bool natively_shared =
        heap_find(job_heap, address, &answer) && answer.record.memory == MEMORY_PLAIN && !answer.record.died;
    lock_drop(&main_lock);
    if (natively_shared)
        log_once("a checked buffer cannot be shared with another process here; if the job needs that, use "
                 "--mode record");
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult ipc_export(uint64_t address, CUipcMemHandle *handle)
{
    struct heap_export export;
    uint64_t server_id =
        handle && heap_find_exportable(job_heap, address, &export) ? descriptors_open(descriptor_of) : 0;
    if (!server_id)
        return handle ? refuse(address) : CUDA_ERROR_INVALID_VALUE;
    own_server_id = server_id;
    struct ticket ticket = {MAGIC,         server_id,  {{export.address, export.id}}, export.piece_length,
                            export.offset, export.size};
    *handle = (CUipcMemHandle){0};
    memcpy(handle, &ticket, sizeof ticket);
    return CUDA_SUCCESS;
}

bool ipc_is_our_handle(const CUipcMemHandle *handle)
{
    return memcmp(handle, &(uint64_t){MAGIC}, sizeof(uint64_t)) == 0;
}

static CUdeviceptr address_of(const struct import *import)
{
    return import->reserved + DEVICE_PAGE + import->ticket.offset;
}

static uint64_t length_of(const struct import *import)
{
    return (import->ticket.offset + import->ticket.size + import->ticket.piece_length - 1) /
           import->ticket.piece_length * import->ticket.piece_length;
}

static CUresult map_piece(const struct import *import, uint64_t offset)
{
    CUmemGenericAllocationHandle pages;
    struct descriptor_request request = import->ticket.buffer;
    request.words[0] += less(offset, import->ticket.offset);
    int descriptor = descriptors_fetch(import->ticket.server_id, request);
    if (descriptor < 0)
        return CUDA_ERROR_INVALID_HANDLE;
    CUresult result = driver.cuMemImportFromShareableHandle(&pages, (void *)(intptr_t)descriptor,
                                                            CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
    close(descriptor);
    if (result != CUDA_SUCCESS)
        return result;
    result =
        driver.cuMemMap(import->reserved + DEVICE_PAGE + offset, import->ticket.piece_length, 0, pages, 0);
    driver.cuMemRelease(pages); /* the mapping keeps them */
    return result;
}

static void unmap(const struct import *import, uint64_t mapped)
{
    for (uint64_t offset = 0; offset < mapped; offset += import->ticket.piece_length)
        driver.cuMemUnmap(import->reserved + DEVICE_PAGE + offset, import->ticket.piece_length);
    driver.cuMemAddressFree(import->reserved, length_of(import) + 2 * DEVICE_PAGE);
}

static CUresult map(struct import *import)
{
    CUmemAccessDesc access = {
        {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = import->shown.context->device->index},
        CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    if (!import->ticket.piece_length)
        return CUDA_ERROR_INVALID_HANDLE;
    uint64_t length = length_of(import), mapped = 0;
    CUresult result =
        driver.cuMemAddressReserve(&import->reserved, length + 2 * DEVICE_PAGE, DEVICE_PAGE, 0, 0);
    if (result != CUDA_SUCCESS)
        return result;
    while (mapped < length && (result = map_piece(import, mapped)) == CUDA_SUCCESS)
        mapped += import->ticket.piece_length;
    if (result == CUDA_SUCCESS)
        result = driver.cuMemSetAccess(import->reserved + DEVICE_PAGE, length, &access, 1);
    if (result != CUDA_SUCCESS)
        unmap(import, mapped);
    return result;
}

CUresult ipc_open(const CUipcMemHandle *handle, struct context *context, uint32_t site, CUdeviceptr *address)
{
    struct import wanted = {.shown.context = context, .opened = 1}, *import;
    memcpy(&wanted.ticket, handle, sizeof wanted.ticket);
    if (wanted.ticket.server_id == own_server_id)
        return CUDA_ERROR_INVALID_CONTEXT; /* as the driver answers the exporting process */
    lock_take(&main_lock);
    LL_FOREACH (imports, import)
        if (import->shown.context == context &&
            memcmp(&import->ticket, &wanted.ticket, sizeof wanted.ticket) == 0)
            break;
    if (import) {
        import->opened++;
        *address = address_of(import);
    }
    lock_drop(&main_lock);
    if (import)
        return CUDA_SUCCESS;
    import = malloc(sizeof *import);
    CUresult result = import ? map(memcpy(import, &wanted, sizeof wanted)) : CUDA_ERROR_OUT_OF_MEMORY;
    if (result != CUDA_SUCCESS) {
        free(import);
        return result;
    }
    *address = address_of(import);
    foreign_add((struct journal_buffer){.address = *address,
                                        .size = wanted.ticket.size,
                                        .site = site,
                                        .context = (uint16_t)context->id,
                                        .device = (uint8_t)context->device->index,
                                        .memory = MEMORY_MAPPED});
    lock_take(&main_lock);
    LL_PREPEND(imports, import);
    lock_drop(&main_lock);
    return CUDA_SUCCESS;
}

struct imported *ipc_find(CUdeviceptr address)
{
    struct import *import;
    LL_FOREACH (imports, import)
        if (address - import->reserved < length_of(import) + 2 * DEVICE_PAGE)
            return &import->shown;
    return NULL;
}

bool ipc_close(CUdeviceptr address, uint32_t site)
{
    struct import *import;
    lock_take(&main_lock);
    LL_FOREACH (imports, import)
        if (address_of(import) == address)
            break;
    bool found = import != NULL, last = found && --import->opened == 0;
    if (last)
        LL_DELETE(imports, import);
    lock_drop(&main_lock);
    if (!last)
        return found;
    /* If its work cannot be waited for, the mapping has to stay. */
    if (waits_as_for_free(import->shown.context) == CUDA_SUCCESS) {
        foreign_remove(address, 1, site, 0);
        unmap(import, length_of(import));
    }
    free(import);
    return true;
}
