#include "interpose/frontends/pytorch/states.h"

#include <stdlib.h>

#include "interpose/base/exceptions.h"
#include "interpose/frontends/pytorch/methods.h"
#include "interpose/frontends/tensors/frees.h"
#include "interpose/frontends/tensors/scope.h"

/* We do not see the allocator's object end, so ours stays until another has its address, or the pool goes. */
static struct state {
    const void *key;
    const struct device *device;
    struct mempool_id id;
    UT_hash_handle hh;
    size_t count;
    struct saved {
        uint64_t block;
        struct tensor_request request;
    } live[];
} * states GUARDED_BY(main_lock);

struct question {
    void *self;
    int device;
    struct mempool_id id;
    struct std_set blocks;
    struct std_set_node *nodes;
    bool answer;
};

static void ask(void *data)
{
    struct question *question = data;
    question->answer = native.check_pool(question->self, question->device, question->id, &question->blocks);
}

static void free_nodes(void *data)
{
    free(((struct question *)data)->nodes);
}

/* The allocator is given the same set of blocks, all in one bucket. */
bool states_check_pool(void *self, int8_t device, struct mempool_id id, const struct std_set *expected)
{
    struct question question = {self, device, id,
                                .nodes = calloc(expected->count + 1, sizeof *question.nodes)};
    struct std_set *blocks = &question.blocks;
    *blocks = (struct std_set){.buckets = &blocks->single_bucket, .bucket_count = 1, .most_load = 1};
    for (const struct std_set_node *each = expected->first; question.nodes && each; each = each->next) {
        question.nodes[blocks->count] = (struct std_set_node){blocks->first, tensors_block(each->value)};
        blocks->first = &question.nodes[blocks->count++];
        blocks->single_bucket = &blocks->first;
    }
    exceptions_try_finally(ask, free_nodes, &question);
    return question.answer;
}

static void drop(struct state *state) REQUIRES(main_lock)
{
    HASH_DEL(states, state);
    for (size_t i = 0; i < state->count; i++)
        state->live[i].request.site->references--;
    free(state);
}

static void save(const void *key, const struct device *device, struct mempool_id id) REQUIRES(main_lock)
{
    struct state *state;
    size_t count = 0;
    TABLE_FIND(states, &key, state);
    if (state)
        drop(state);
    for (const struct tensor *tensor = tensors_all(); tensor; tensor = tensor->hh.next)
        count += tensors_is_in(tensor, device, id);
    if (!(state = malloc(sizeof *state + count * sizeof *state->live)))
        return;
    *state = (struct state){.key = key, .device = device, .id = id};
    for (const struct tensor *tensor = tensors_all(); tensor; tensor = tensor->hh.next)
        if (tensors_is_in(tensor, device, id)) {
            state->live[state->count++] =
                (struct saved){tensor->block,
                               {device, tensor->private_pool.stream, id, tensor->size, tensor->alignment,
                                tensor->site, tensor->key}};
            tensor->site->references++;
        }
    TABLE_ADD(states, state);
}

struct std_shared_ptr *states_get(struct std_shared_ptr *result, void *self, int8_t device,
                                  struct mempool_id id)
{
    native.get_state(result, self, device, id);
    lock_take(&main_lock);
    save(result->object, devices_at(device), id);
    lock_drop(&main_lock);
    return result;
}

static void free_all(struct checkpoint_delta *delta)
{
    tensors_addresses(delta->freed.begin, (size_t)(delta->freed.end - delta->freed.begin));
    for (const uint64_t *address = delta->freed.begin; address != delta->freed.end; address++)
        frees_at(*address, sites_here());
}

static void revive(const struct state *state, struct data_ptr *pointer)
{
    for (const struct saved *saved = state->live; saved < state->live + state->count; saved++) {
        struct tensor *tensor = saved->block == pointer->data ? tensors_make(&saved->request) : NULL;
        if (tensor) {
            pointer->data = pointer->context = tensor->key;
            tensors_add_unlocked(tensor, saved->block);
            return;
        }
    }
}

/* The allocator frees every block of the pool, and then allocates those of the checkpoint. The caller holds
 * the checkpoint meanwhile, so our record of it stays. */
struct checkpoint_delta *states_set(struct checkpoint_delta *result, void *self, int8_t device,
                                    struct std_shared_ptr *checkpoint)
{
    const struct state *state;
    struct scope scope;
    lock_take(&main_lock);
    TABLE_FIND(states, &checkpoint->object, state);
    lock_drop(&main_lock);
    native.set_state(result, self, device, checkpoint);
    scope_enter(&scope);
    if (state) {
        free_all(result);
        frees_force(state->device, state->id);
    }
    for (struct data_ptr *pointer = result->allocated.begin; pointer != result->allocated.end; pointer++) {
        methods_adopt(pointer);
        if (state)
            revive(state, pointer);
    }
    scope_leave(&scope);
    return result;
}

void states_forget(struct private_key pool)
{
    struct state *state, *next;
    lock_take(&main_lock);
    HASH_ITER (hh, states, state, next)
        if (state->device == pool.pool->device && memcmp(&state->id, pool.id, sizeof pool.id) == 0)
            drop(state);
    lock_drop(&main_lock);
}
