#include "interpose/frontends/pytorch/routes.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <utlist.h>

#include "interpose/frontends/pytorch/backlog.h"
#include "interpose/frontends/tensors/frees.h"

static _Thread_local struct mempool_id chosen;

/* From 2.3 the allocator asks each route's filter whether an allocation is its own, and we listen. */
struct filter {
    struct std_predicate theirs;
    struct mempool_id id;
    atomic_uint copies;
};

static bool ask(const struct std_predicate *self, void *stream)
{
    const struct filter *filter = self->storage[0];
    bool accepts = filter->theirs.call(&filter->theirs, stream);
    if (accepts)
        chosen = filter->id;
    return accepts;
}

static bool manage(struct std_predicate *to, const struct std_predicate *from,
                   enum std_function_operation what)
{
    struct filter *filter = from->storage[0];
    if (what != STD_FUNCTION_DESTROY) {
        to->storage[0] = what == STD_FUNCTION_COPY ? filter : NULL;
        filter->copies += what == STD_FUNCTION_COPY;
    } else if (--filter->copies == 0) {
        filter->theirs.manage(&filter->theirs, &filter->theirs, STD_FUNCTION_DESTROY);
        free(filter);
    }
    return false;
}

/* Between two captures is the time for the frees that the first has put off. */
void routes_begin(void *self, int8_t device, struct mempool_id id, struct std_predicate *filter)
{
    struct filter *ours = filter->manage ? malloc(sizeof *ours) : NULL;
    if (ours) {
        *ours = (struct filter){*filter, id, 1};
        *filter = (struct std_predicate){{ours}, manage, ask};
    }
    backlog_pause();
    frees_finish();
    native.begin_pool(self, device, id, filter);
}

void routes_end(void *self, int8_t device, struct mempool_id id)
{
    native.end_pool(self, device, id);
    backlog_resume();
    frees_finish();
}

/* Before 2.3 a route is a stream. */
static struct route {
    int device;
    CUstream stream;
    struct mempool_id id;
    struct route *next;
} * routes GUARDED_BY(main_lock);

static struct route *find(int device, CUstream stream) REQUIRES(main_lock)
{
    struct route *route = routes;
    while (route && (route->device != device || route->stream != stream))
        route = route->next;
    return route;
}

void routes_begin_stream(void *self, int8_t device, CUstream stream, struct mempool_id id)
{
    frees_finish();
    native.begin_stream_pool(self, device, stream, id);
    struct route *route = malloc(sizeof *route);
    if (!route)
        return;
    *route = (struct route){device, stream, id, NULL};
    lock_take(&main_lock);
    LL_PREPEND(routes, route);
    lock_drop(&main_lock);
}

void routes_end_stream(void *self, int8_t device, CUstream stream)
{
    native.end_stream_pool(self, device, stream);
    lock_take(&main_lock);
    struct route *route = find(device, stream);
    if (route)
        LL_DELETE(routes, route);
    lock_drop(&main_lock);
    free(route);
    frees_finish();
}

OFF_PATH static void choose_by_stream(int device, CUstream stream) EXCLUDES(main_lock)
{
    lock_take(&main_lock);
    const struct route *route = find(device, stream);
    if (route)
        chosen = route->id;
    lock_drop(&main_lock);
}

void routes_reset(int device, CUstream stream)
{
    chosen = (struct mempool_id){0};
    if (UNLIKELY(native.begin_stream_pool))
        choose_by_stream(device, stream);
}

struct mempool_id routes_chosen(void)
{
    return chosen;
}
