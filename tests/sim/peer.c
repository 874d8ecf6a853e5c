/* Peer access between contexts. It covers cuMemAlloc's memory, and neither pools nor mappings. */
#include "tests/sim/device.h"

#include <utlist.h>

static int find_slot(const struct context *context, const struct context *peer)
{
    for (size_t slot = 0; slot < COUNT(context->peers); slot++)
        if (context->peers[slot] == peer)
            return slot;
    return -1;
}

static bool disable(struct context *context, const struct context *peer)
{
    int slot = find_slot(context, peer);
    if (slot >= 0)
        context->peers[slot] = NULL;
    return slot >= 0;
}

bool peer_is_enabled(const struct context *context, const struct context *peer)
{
    return find_slot(context, peer) >= 0;
}

void peer_forget(struct context *context)
{
    memset(context->peers, 0, sizeof context->peers);
    struct context *other;
    LL_FOREACH (context_all, other)
        disable(other, context);
}

ENTRY(cuCtxEnablePeerAccess, 4000, IN_CONTEXT, (CUcontext, handle), (unsigned, flags))
{
    struct context *context = context_owner(), *peer = handle_find(handle, HANDLE_CONTEXT);
    if (context_check(peer))
        return CUDA_ERROR_INVALID_CONTEXT;
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (peer->device == context->device || !device_can_reach(context->device, peer->device))
        return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    if (peer_is_enabled(context, peer))
        return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    int slot = find_slot(context, NULL);
    if (slot < 0)
        return CUDA_ERROR_TOO_MANY_PEERS;
    context->peers[slot] = peer;
    return CUDA_SUCCESS;
}

ENTRY(cuCtxDisablePeerAccess, 4000, IN_CONTEXT, (CUcontext, handle))
{
    struct context *peer = handle_find(handle, HANDLE_CONTEXT);
    if (context_check(peer))
        return CUDA_ERROR_INVALID_CONTEXT;
    return disable(context_owner(), peer) ? CUDA_SUCCESS : CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
}
