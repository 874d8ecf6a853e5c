#include "interpose/graphs/graphs.h"

#include <stdlib.h>
#include <utlist.h>

#include "interpose/base/lock.h"
#include "interpose/graphs/exec.h"
#include "interpose/graphs/origins.h"
#include "interpose/heap/heap.h"
#include "interpose/replay/input_files.h"
#include "interpose/replay/staged.h"
#include "interpose/timeline/order.h"

enum {
    MOST_DESTROYED_WEIGHT = 65536, /* in nodes */
    WEIGHT_OF_GRAPH = 64
};

static struct exec *by_handle GUARDED_BY(main_lock), *all GUARDED_BY(main_lock);

const struct exec *exec_all(void)
{
    return all;
}

static void read_pointers(const struct node *node, struct pointer_arguments *pointers) REQUIRES(main_lock)
{
    static const struct journal_parameter ranges = {0, sizeof(struct journal_copy)};
    if (node->kernel)
        heap_read_pointers(job_heap, pointers, node->bytes, node->record.size, node->kernel->parameters,
                           node->kernel->count);
    else
        heap_read_pointers(job_heap, pointers, node->bytes, node->record.size, &ranges,
                           node->record.kind == LAUNCH_COPY);
}

static void add_references(struct node *node) MAY_DROP(main_lock)
{
    struct pointer_arguments pointers;
    sites_retain(node->record.site);
    read_pointers(node, &pointers);
    node->bounds = bounds_of(&pointers, origins_hand_over(node->handle));
    node->references = references_add(&pointers);
    if (pointers.stale) { /* freed since the node was made */
        lock_drop(&main_lock);
        heap_quarantine_stale(job_heap, &pointers, NULL);
        lock_take(&main_lock);
    }
}

static void release_node(struct node *node) REQUIRES(main_lock)
{
    references_drop(&node->references);
    sites_release(node->record.site);
    bounds_release(&node->bounds);
    free(node->bytes);
}

static void release_nodes(struct nodes *nodes) REQUIRES(main_lock)
{
    for (size_t i = 0; i < nodes->count; i++)
        release_node(&nodes->items[i]);
    free(nodes->items);
}

static struct exec *find(CUgraphExec handle) REQUIRES(main_lock)
{
    struct exec *exec;
    TABLE_FIND(by_handle, &handle, exec);
    return exec;
}

static struct exec *add(CUgraphExec handle) REQUIRES(main_lock)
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
    lock_take(&main_lock);
    for (size_t i = 0; i < nodes.count; i++)
        add_references(&nodes.items[i]);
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
    lock_drop(&main_lock);
}

void graphs_set_node(CUgraphExec handle, CUgraphNode node_handle, struct node node)
{
    node.handle = node_handle;
    lock_take(&main_lock);
    add_references(&node);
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
    release_node(&node);
    lock_drop(&main_lock);
}

void graphs_set_child(CUgraph child)
{
    struct nodes nodes = nodes_read(child, 0); /* for its events */
    for (size_t i = 0; i < nodes.count; i++)
        free(nodes.items[i].bytes);
    free(nodes.items);
}

static size_t weight_of(const struct exec *exec)
{
    return exec->destroyed ? WEIGHT_OF_GRAPH + exec->nodes.count : 0;
}

/* A destroyed graph may yet fault, and damage that it did may be found as late as the exit. So the newest are
 * kept. */
static void forget_destroyed(void) REQUIRES(main_lock)
{
    struct exec *exec, *next;
    size_t weight = 0;
    DL_FOREACH (all, exec)
        weight += weight_of(exec);
    DL_FOREACH_SAFE (all, exec, next)
        if (exec->destroyed && order_passed(exec->last) &&
            (!exec->last_number || weight > MOST_DESTROYED_WEIGHT)) {
            weight -= weight_of(exec);
            DL_DELETE(all, exec);
            release_nodes(&exec->nodes);
            free(exec);
        }
}

void graphs_destroy(CUgraphExec handle)
{
    lock_take(&main_lock);
    struct exec *exec = find(handle);
    if (exec) {
        HASH_DEL(by_handle, exec);
        exec->destroyed = true;
        for (size_t i = 0; i < exec->nodes.count; i++)
            references_drop(&exec->nodes.items[i].references);
    }
    forget_destroyed();
    lock_drop(&main_lock);
}

uint32_t graphs_id(CUgraphExec handle)
{
    const struct exec *exec = find(handle);
    return exec ? exec->id : 0;
}

const struct nodes *graphs_nodes(uint32_t id)
{
    const struct exec *exec;
    DL_SEARCH_SCALAR(all, exec, id, id);
    return exec ? &exec->nodes : NULL;
}

void graphs_launched(CUgraphExec handle, struct fence fence, uint64_t number)
{
    struct exec *exec = find(handle);
    if (exec) {
        exec->last = fence;
        exec->last_number = number;
    }
}

OFF_PATH void graphs_scan(CUgraphExec handle, struct stream *stream)
{
    struct pointer_arguments pointers = {0};
    for (size_t node = 0, reference = 0, more = true; more; pointers.count = 0) {
        lock_take(&main_lock);
        const struct exec *exec = find(handle);
        while ((more = exec && node < exec->nodes.count) && pointers.count < HEAP_MOST_POINTERS) {
            if (reference < exec->nodes.items[node].references.count)
                pointers.addresses[pointers.count++] =
                    exec->nodes.items[node].references.items[reference++].address;
            else
                node++, reference = 0;
        }
        uint64_t number = exec ? exec->last_number : 0;
        lock_drop(&main_lock);
        heap_scan_pointers(job_heap, &pointers, stream, number);
    }
}

/* Those of the first node from `*index` on that has any, which then moves past that node. */
static const struct staged_inputs *next_inputs(uint32_t id, size_t *index) EXCLUDES(main_lock)
{
    const struct staged_inputs *inputs = NULL;
    lock_take(&main_lock);
    for (const struct nodes *nodes = graphs_nodes(id); nodes && !inputs && *index < nodes->count;)
        inputs = nodes->items[(*index)++].inputs;
    lock_drop(&main_lock);
    return inputs;
}

OFF_PATH void graphs_save_inputs(const struct inputs_request *launch)
{
    size_t number = 0;
    bool any = false;
    for (const struct staged_inputs *inputs; (inputs = next_inputs(launch->launch->graph, &number));
         any = true)
        staged_save(inputs, launch, number);
    if (any)
        input_files_end_launch(launch->launch->number);
}
