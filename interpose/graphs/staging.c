#include "interpose/graphs/staging.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "interpose/base/lock.h"
#include "interpose/base/log.h"
#include "interpose/journal/journal.h"
#include "interpose/launches/arguments.h"
#include "interpose/shared/hash.h"

#define MOST_PINNED (UINT64_C(1) << 30)

/* Clones and executable graphs outlive their graph, so a stage is never freed. Equal copies share one: if two
 * of them run at once, they already race for their destination. */
static struct stage {
    struct stage_key {
        struct journal_copy ranges;
        uint64_t width, height, depth, context;
    } key;
    void *memory;
    UT_hash_handle hh;
} * stages GUARDED_BY(main_lock);
static atomic_uint_least64_t pinned;

static void *pin(struct context *context, uint64_t size)
{
    struct context_scope scope;
    CUdeviceptr unused;
    void *memory = NULL;
    if (atomic_fetch_add(&pinned, size) + size <= MOST_PINNED && contexts_enter(context, &scope)) {
        memory = contexts_pin(size, &unused);
        contexts_leave(&scope);
    }
    if (!memory)
        pinned -= size;
    return memory;
}

static void *stage_for(const CUDA_MEMCPY3D *copy, struct context *context)
{
    struct stage_key key = {arguments_of_copy(copy), copy->WidthInBytes, copy->Height, copy->Depth,
                            context->id};
    struct stage *stage;
    uint64_t size = arguments_extent(key.width, key.height, key.depth, key.width, key.height);
    lock_take(&main_lock);
    TABLE_FIND(stages, &key, stage);
    lock_drop(&main_lock);
    if (stage)
        return stage->memory;
    void *memory = size <= MOST_PINNED ? pin(context, size) : NULL;
    if (memory && (stage = malloc(sizeof *stage))) {
        *stage = (struct stage){.key = key, .memory = memory};
        lock_take(&main_lock);
        TABLE_ADD(stages, stage);
        lock_drop(&main_lock);
    }
    return memory;
}

static bool add_halves(CUgraph child, const CUDA_MEMCPY3D *copy, struct crossing crossing, void *stage)
{
    CUDA_MEMCPY3D out = *copy, in = *copy;
    CUgraphNode first, second;
    out.dstMemoryType = in.srcMemoryType = CU_MEMORYTYPE_HOST;
    in.srcHost = out.dstHost = stage;
    out.dstDevice = in.srcDevice = 0;
    out.dstXInBytes = out.dstY = out.dstZ = in.srcXInBytes = in.srcY = in.srcZ = 0;
    out.dstPitch = in.srcPitch = copy->WidthInBytes;
    out.dstHeight = in.srcHeight = copy->Height;
    return driver.cuGraphAddMemcpyNode(&first, child, NULL, 0, &out, crossing.from->handle) == CUDA_SUCCESS &&
           driver.cuGraphAddMemcpyNode(&second, child, &first, 1, &in, crossing.to->handle) == CUDA_SUCCESS;
}

bool staging_add(CUgraphNode *made, CUgraph graph, const CUgraphNode *after, size_t count,
                 const CUDA_MEMCPY3D *copy, struct crossing crossing)
{
    CUgraph child;
    void *stage = stage_for(copy, crossing.from);
    bool added = false;
    if (stage && driver.cuGraphCreate(&child, 0) == CUDA_SUCCESS) {
        added = add_halves(child, copy, crossing, stage) &&
                driver.cuGraphAddChildGraphNode(made, graph, after, count, child) == CUDA_SUCCESS;
        driver.cuGraphDestroy(child);
    }
    if (added)
        journal_note_unlocked(
            "A graph's copies between GPUs without peer access went by way of pinned memory.");
    else
        staging_give_notice();
    return added;
}

bool staging_capture(CUstream stream, const CUDA_MEMCPY3D *copy, struct crossing crossing)
{
    CUstreamCaptureStatus status;
    CUgraph graph;
    CUgraphNode node;
    const CUgraphNode *after;
    size_t count;
    if (driver.cuStreamGetCaptureInfo_v2(stream, &status, NULL, &graph, &after, &count) != CUDA_SUCCESS) {
        staging_give_notice();
        return false;
    }
    /* The last call came with the first, in 11.3, and fails only once the capture is lost anyway. */
    return status == CU_STREAM_CAPTURE_STATUS_ACTIVE &&
           staging_add(&node, graph, after, count, copy, crossing) &&
           driver.cuStreamUpdateCaptureDependencies(stream, &node, 1, CU_STREAM_SET_CAPTURE_DEPENDENCIES) ==
               CUDA_SUCCESS;
}

bool staging_may_have_made(CUgraphNode node)
{
    CUgraphNodeType type;
    return pinned && driver.cuGraphNodeGetType(node, &type) == CUDA_SUCCESS &&
           type == CU_GRAPH_NODE_TYPE_GRAPH;
}

void staging_give_notice(void)
{
    log_once(
        "a graph's copy between GPUs without peer access could not be adapted to checked buffers; if the "
        "job fails on it, use --mode record");
}
