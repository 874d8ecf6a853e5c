#include "interpose/graphs/suspects.h"

#include "interpose/graphs/exec.h"
#include "interpose/launches/launches.h"

enum {
    MOST_REFERENCES_KEPT = 16
};

/* Visits the buffers of private pools that launched graphs were given, node by node. */
#define EACH_BUFFER(exec, node, buffer)                                                         \
    for (const struct exec *exec = exec_all(); exec; exec = exec->next)                         \
        for (const struct node *node = exec->nodes.items;                                       \
             exec->last_number && node && node < exec->nodes.items + exec->nodes.count; node++) \
            for (const struct journal_buffer *buffer = node->bounds.buffers;                    \
                 buffer && buffer < node->bounds.buffers + node->bounds.count; buffer++)

static void keep_node(struct journal_evidence *evidence, const struct exec *exec, const struct node *node)
    REQUIRES(main_lock)
{
    struct journal_launch record = node->record;
    record.graph = exec->id;
    record.number = (uint64_t)(node - exec->nodes.items) + 1;
    uint32_t kept = launches_keep(evidence, record, node->bytes);
    for (size_t i = 0; i < node->bounds.count; i++)
        launches_keep_buffer(kept, &node->bounds.buffers[i]);
}

/* A replay fills its buffers again without the job allocating them, so what lies at an address is what the
 * latest replay has put there, unless a buffer has been made there since. */
static const struct journal_buffer *buffer_at(const struct heap_buffer *answer, uint64_t address)
    REQUIRES(main_lock)
{
    const struct journal_buffer *found = heap_buffer_meant(answer, address);
    uint64_t latest = found->born;
    EACH_BUFFER (exec, node, buffer)
        if (exec->last_number >= latest && journal_buffer_reaches(buffer, address)) {
            found = buffer;
            latest = exec->last_number;
        }
    return found;
}

void suspects_keep_launch(struct journal_evidence *evidence, const struct journal_launch *launch)
{
    struct pointer_arguments pointers;
    struct heap_buffer answer;
    const void *bytes = launches_bytes(launch);
    uint32_t kept = launches_keep(evidence, *launch, bytes);
    heap_read_pointers(job_heap, &pointers, bytes, bytes ? launch->size : 0, NULL, 0);
    for (size_t i = 0; i < pointers.count; i++)
        if (heap_find(job_heap, pointers.addresses[i], &answer) && answer.is_private)
            launches_keep_buffer(kept, buffer_at(&answer, pointers.addresses[i]));
    for (const struct exec *exec = exec_all(); exec && launch->kind == LAUNCH_GRAPH; exec = exec->next)
        for (size_t i = 0; exec->id == launch->graph && i < exec->nodes.count; i++)
            keep_node(evidence, exec, &exec->nodes.items[i]);
}

/* A smaller buffer of a private pool may lie inside this one, and its nodes do not count. */
static bool refers_to(const struct node *node, const struct journal_buffer *buffer)
{
    for (size_t i = 0; i < node->bounds.count; i++)
        if (journal_buffers_overlap(&node->bounds.buffers[i], buffer))
            return node->bounds.buffers[i].address == buffer->address &&
                   node->bounds.buffers[i].size == buffer->size;
    return launches_refers_to(node->bytes, node->record.size, buffer);
}

void suspects_keep_references(struct journal_evidence *evidence, const struct journal_buffer *buffer,
                              uint64_t since)
{
    for (const struct exec *exec = exec_all(); exec; exec = exec->next) {
        const struct journal_launch *launch =
            exec->last_number >= since ? launches_at(exec->last_number) : NULL;
        for (size_t i = 0, kept = 0; launch && i < exec->nodes.count; i++) {
            if (!refers_to(&exec->nodes.items[i], buffer))
                continue;
            evidence->flags &= ~(uint32_t)EVIDENCE_REPEATS;
            if (evidence->references++ >= MOST_REFERENCES_KEPT)
                continue;
            if (!kept++)
                launches_keep(evidence, *launch, NULL);
            keep_node(evidence, exec, &exec->nodes.items[i]);
        }
    }
}

uint64_t suspects_tag(CUgraphNode node)
{
    return UINT64_C(1) << 63 | (uintptr_t)node;
}

/* The driver uses a node's handle again once its graph is destroyed, hence the buffer. */
bool suspects_keep_tagged(struct journal_evidence *evidence, uint64_t tag, uint64_t id)
{
    EACH_BUFFER (exec, node, buffer) {
        const struct journal_launch *launch =
            buffer->id == id && node->tag == tag ? launches_at(exec->last_number) : NULL;
        if (launch) {
            launches_keep(evidence, *launch, NULL);
            keep_node(evidence, exec, node);
            return true;
        }
    }
    return false;
}

const struct journal_buffer *suspects_buffer_by_id(uint64_t id)
{
    EACH_BUFFER (exec, node, buffer)
        if (buffer->id == id)
            return buffer;
    return NULL;
}

const struct journal_buffer *suspects_buffer_near(const struct journal_buffer *extent, uint64_t address)
{
    const struct journal_buffer *nearest = NULL;
    EACH_BUFFER (exec, node, buffer)
        if (exec->last_number >= extent->born && journal_buffer_reaches(extent, buffer->address) &&
            (!nearest ||
             journal_buffer_distance(buffer, address) < journal_buffer_distance(nearest, address)))
            nearest = buffer;
    return nearest;
}
