#include "interpose/graphs/graphs.h"

#include <stdlib.h>
#include <utlist.h>

#include "interpose/base/lock.h"
#include "interpose/heap/heap.h"
#include "interpose/launches/launches.h"
#include "interpose/timeline/order.h"

enum {
    MOST_REFERENCES_KEPT = 16
};

static struct exec {
    CUgraphExec key;
    uint32_t id;
    struct nodes nodes;
    size_t last_set;   /* nodes are often set in order */
    struct fence last; /* its newest launch */
    uint64_t last_number;
    bool destroyed; /* but kept while it may still fault */
    struct exec *prev, *next;
    UT_hash_handle hh;
} * by_handle, *all;

static void read_names(const struct node *node, struct pointer_arguments *names)
{
    static const struct journal_parameter ranges = {0, sizeof(struct journal_copy)};
    if (node->kernel)
        heap_names_read(names, node->bytes, node->record.size, node->kernel->parameters, node->kernel->count);
    else
        heap_names_read(names, node->bytes, node->record.size, &ranges, node->record.kind == LAUNCH_COPY);
}

/* Locked; drops the lock for a while. */
static void hold_buffers(struct node *node)
{
    struct pointer_arguments names;
    read_names(node, &names);
    node->holds = names.count ? malloc(names.count * sizeof *node->holds) : NULL;
    for (size_t i = 0; node->holds && i < names.count; i++) {
        struct hold hold = {names.addresses[i], heap_graph_holds(names.addresses[i])};
        if (hold.buffer)
            node->holds[node->hold_count++] = hold;
    }
    if (names.stale) { /* freed between the capture and now */
        lock_drop();
        heap_names_trap(&names, NULL);
        lock_take();
    }
}

/* Locked. */
static void drop_buffers(struct node *node)
{
    for (size_t i = 0; i < node->hold_count; i++)
        heap_graph_drops(node->holds[i].address, node->holds[i].buffer);
    free(node->holds);
    node->holds = NULL;
    node->hold_count = 0;
}

/* Locked. */
static void release_nodes(struct nodes *nodes)
{
    for (size_t i = 0; i < nodes->count; i++) {
        drop_buffers(&nodes->items[i]);
        free(nodes->items[i].bytes);
    }
    free(nodes->items);
}

static struct exec *find(CUgraphExec handle)
{
    struct exec *exec;
    TABLE_FIND(by_handle, &handle, exec);
    return exec;
}

/* Locked. */
static struct exec *add(CUgraphExec handle)
{
    static uint32_t last_id;
    struct exec *exec = calloc(1, sizeof *exec);
    if (!exec)
        return NULL;
    exec->key = handle;
    exec->id = ++last_id;
    TABLE_ADD(by_handle, exec);
    DL_APPEND(all, exec);
    return exec;
}

void graphs_set(CUgraphExec handle, CUgraph graph, uint32_t site)
{
    struct nodes nodes = nodes_read(graph, site);
    lock_take();
    for (size_t i = 0; i < nodes.count; i++)
        hold_buffers(&nodes.items[i]);
    struct exec *exec = find(handle);
    exec = exec ? exec : add(handle);
    if (exec) {
        /* After an update the job still speaks of the first graph's nodes. */
        for (size_t i = 0; exec->nodes.count == nodes.count && i < nodes.count; i++)
            nodes.items[i].handle = exec->nodes.items[i].handle;
        struct nodes old = exec->nodes;
        exec->nodes = nodes;
        nodes = old;
    }
    release_nodes(&nodes);
    lock_drop();
}

void graphs_set_node(CUgraphExec handle, CUgraphNode node_handle, struct node node)
{
    node.handle = node_handle;
    lock_take();
    hold_buffers(&node);
    struct exec *exec = find(handle);
    for (size_t i = 0; exec && i < exec->nodes.count; i++) {
        size_t at = (exec->last_set + i) % exec->nodes.count;
        if (exec->nodes.items[at].handle == node_handle) {
            struct node old = exec->nodes.items[at];
            exec->nodes.items[at] = node;
            exec->last_set = at;
            node = old;
            break;
        }
    }
    drop_buffers(&node);
    free(node.bytes);
    lock_drop();
}

void graphs_destroy(CUgraphExec handle)
{
    struct exec *next;
    lock_take();
    struct exec *exec = find(handle);
    if (exec) {
        HASH_DEL(by_handle, exec);
        exec->destroyed = true;
        for (size_t i = 0; i < exec->nodes.count; i++)
            drop_buffers(&exec->nodes.items[i]);
    }
    DL_FOREACH_SAFE (all, exec, next)
        if (exec->destroyed && order_passed(exec->last)) {
            DL_DELETE(all, exec);
            release_nodes(&exec->nodes);
            free(exec);
        }
    lock_drop();
}

uint32_t graphs_id(CUgraphExec handle)
{
    const struct exec *exec = find(handle);
    return exec ? exec->id : 0;
}

void graphs_launched(CUgraphExec handle, struct fence fence, uint64_t number)
{
    struct exec *exec = find(handle);
    if (exec) {
        exec->last = fence;
        exec->last_number = number;
    }
}

void graphs_scan(CUgraphExec handle, struct stream *stream)
{
    struct pointer_arguments names = {0};
    for (size_t node = 0, hold = 0, more = true; more; names.count = 0) {
        lock_take();
        const struct exec *exec = find(handle);
        while ((more = exec && node < exec->nodes.count) && names.count < HEAP_MOST_NAMES) {
            if (hold < exec->nodes.items[node].hold_count)
                names.addresses[names.count++] = exec->nodes.items[node].holds[hold++].address;
            else
                node++, hold = 0;
        }
        uint64_t number = exec ? exec->last_number : 0;
        lock_drop();
        heap_scan_names(&names, stream, number);
    }
}

static void keep_node(struct journal_evidence *evidence, const struct exec *exec, size_t index)
{
    struct journal_launch record = exec->nodes.items[index].record;
    record.graph = exec->id;
    record.number = index + 1;
    launches_keep(evidence, record, exec->nodes.items[index].bytes);
}

void graphs_keep_nodes(struct journal_evidence *evidence, uint32_t id)
{
    for (const struct exec *exec = all; exec; exec = exec->next)
        for (size_t i = 0; exec->id == id && i < exec->nodes.count; i++)
            keep_node(evidence, exec, i);
}

void graphs_keep_references(struct journal_evidence *evidence, const struct journal_buffer *buffer,
                            uint64_t since)
{
    for (const struct exec *exec = all; exec; exec = exec->next) {
        const struct journal_launch *launch =
            exec->last_number >= since ? launches_at(exec->last_number) : NULL;
        for (size_t i = 0, kept = 0; launch && i < exec->nodes.count; i++) {
            const struct node *node = &exec->nodes.items[i];
            if (!launches_refers_to(node->bytes, node->record.size, buffer) ||
                evidence->references++ >= MOST_REFERENCES_KEPT)
                continue;
            if (!kept++)
                launches_keep(evidence, *launch, NULL);
            keep_node(evidence, exec, i);
        }
    }
}
