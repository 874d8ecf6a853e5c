#include "interpose/stacks/tree.h"

#include <stdlib.h>

#include "interpose/journal/journal.h"

struct stack {
    struct node_key {
        struct stack *caller;
        const struct stack_frame *frame;
    } key;
    uint32_t id; /* its caller's, if the frame is not in the journal */
    bool kept;
    UT_hash_handle hh;
};

static struct stack *nodes GUARDED_BY(main_lock);
/* Journal records of pruned nodes. Each holds the next one's id as its `caller`. */
static uint32_t first_vacant GUARDED_BY(main_lock);
static size_t vacant_count GUARDED_BY(main_lock);

static struct journal_stack *record_of(uint32_t id) REQUIRES(main_lock)
{
    return journal_record(SECTION_STACKS, id);
}

static uint32_t write_down(struct journal_stack record) REQUIRES(main_lock)
{
    uint32_t id = first_vacant;
    if (!id)
        return journal_append(SECTION_STACKS, &record, 1);
    first_vacant = record_of(id)->caller;
    vacant_count--;
    *record_of(id) = record;
    return id;
}

uint32_t tree_id(const struct stack *stack)
{
    return stack ? stack->id : 0;
}

static struct stack *node_for(struct node_key key) REQUIRES(main_lock)
{
    struct stack *node;
    TABLE_FIND(nodes, &key, node);
    if (node || !(node = calloc(1, sizeof *node)))
        return node;
    node->key = key;
    TABLE_ADD(nodes, node);
    if (!TABLE_HOLDS(node)) {
        free(node);
        return NULL;
    }
    node->id = key.frame->id ? write_down((struct journal_stack){tree_id(key.caller), key.frame->id})
                             : tree_id(key.caller);
    return node;
}

struct stack *tree_add(const struct frame_list *list)
{
    struct stack *stack = NULL;
    for (size_t i = list->count; i--;)
        stack = node_for((struct node_key){stack, list->frames[i]});
    return stack;
}

void tree_frames(const struct stack *stack, struct frame_list *list)
{
    for (list->count = 0; stack; stack = stack->key.caller)
        list->frames[list->count++] = stack->key.frame;
}

size_t tree_room(void)
{
    return journal_room(SECTION_STACKS) + vacant_count;
}

void tree_keep(struct stack *stack)
{
    for (; stack && !stack->kept; stack = stack->key.caller)
        stack->kept = true;
}

static void drop(struct stack *node) REQUIRES(main_lock)
{
    if (node->id && node->key.frame->id) {
        *record_of(node->id) = (struct journal_stack){.caller = first_vacant};
        first_vacant = node->id;
        vacant_count++;
    }
    HASH_DEL(nodes, node); /* NOLINT(clang-analyzer-unix.Malloc): it cannot follow uthash's list */
    free(node);
}

void tree_prune(void)
{
    struct stack *node, *next;
    HASH_ITER (hh, nodes, node, next)
        if (node->kept)
            node->kept = false;
        else
            drop(node);
}
