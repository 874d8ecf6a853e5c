#include "interpose/timeline/streams.h"

#include <pthread.h>
#include <stdatomic.h>

#include "interpose/base/lock.h"
#include "interpose/base/metadata.h"
#include "interpose/journal/journal.h"
#include "interpose/timeline/marks.h"
#include "interpose/timeline/order.h"

enum {
    REMEMBERED_DEATHS = 256
};

static struct stream *by_key, *records[STREAM_LIMIT];
static size_t record_count;

static struct {
    CUstream handle;
    uint32_t site;
} deaths[REMEMBERED_DEATHS];
static size_t death_count;

static pthread_key_t thread_key;
static _Thread_local char this_thread;

/* What this thread found last. It holds until any stream is retired. */
static _Thread_local struct {
    CUstream handle;
    CUcontext context;
    struct stream *stream;
    uint64_t retirements;
} last_found;
static _Atomic uint64_t retirements;

size_t streams_count(void)
{
    return record_count;
}

struct stream *streams_at(size_t index)
{
    return records[index];
}

/* Locked. */
static void retire(struct stream *stream)
{
    if (!stream->retired && !stream->ours)
        HASH_DEL(by_key, stream);
    stream->retired = true;
    retirements++;
}

static void on_thread_exit(void *thread)
{
    lock_take();
    for (size_t i = 0; i < record_count; i++)
        if (records[i]->key.thread == thread)
            retire(records[i]);
    lock_drop();
}

/* In a forked child, the lock may belong to a thread that is not there. */
static void forget_this_thread(void)
{
    pthread_setspecific(thread_key, NULL);
}

static void make_thread_key(void)
{
    if (pthread_key_create(&thread_key, on_thread_exit) == 0)
        pthread_atfork(NULL, NULL, forget_this_thread);
}

/* Locked. Old records are used again only when there is no room for new ones, which keeps numbers in reports
 * apart. */
static struct stream *spare_record(void)
{
    static size_t next;
    if (record_count < STREAM_LIMIT) {
        struct stream *stream = metadata_alloc(sizeof *stream);
        if (!stream)
            return NULL;
        stream->id = journal_append(SECTION_STREAMS, &(struct journal_stream){0}, 1);
        return records[record_count++] = stream;
    }
    for (size_t i = 0; i < STREAM_LIMIT; i++) {
        struct stream *stream = records[next++ % STREAM_LIMIT];
        if (stream->retired && order_passed((struct fence){stream, stream->tick}))
            return stream;
    }
    journal_note("The job had more streams at once than can be followed; work on the others is unchecked.");
    return NULL;
}

/* Locked. */
static struct stream *add(const struct stream *like)
{
    struct stream *stream = spare_record();
    if (!stream)
        return NULL;
    *stream = (struct stream){.key = like->key,
                              .id = stream->id,
                              .context = like->context,
                              .blocking = like->blocking,
                              .ours = like->ours,
                              .tick = stream->tick,
                              .marked = stream->tick,
                              .done = stream->tick};
    marks_reset(stream);
    struct journal_stream *record = journal_record(SECTION_STREAMS, stream->id);
    record->context = stream->context->id;
    record->done = stream->done;
    record->role = stream->ours          ? STREAM_INTERNAL
                   : stream->key.thread  ? STREAM_PER_THREAD
                   : stream->key.context ? STREAM_LEGACY
                                         : STREAM_CREATED;
    if (!stream->ours) {
        TABLE_ADD(by_key, stream);
        stream->retired = !TABLE_HOLDS(stream);
    }
    return stream->retired ? NULL : stream;
}

/* Asking for the flags of a stream that is capturing ends the capture (driver 580). To take a blocking stream
 * for a non-blocking one only loses some ordering. */
__attribute__((cold)) static struct stream *adopt(struct stream *like, bool capturing)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    CUcontext handle = like->key.context;
    unsigned flags = capturing ? CU_STREAM_NON_BLOCKING : 0;
    if (!handle && (driver.cuStreamGetCtx(like->key.handle, &handle) != CUDA_SUCCESS ||
                    (!capturing && driver.cuStreamGetFlags(like->key.handle, &flags) != CUDA_SUCCESS)))
        return NULL;
    like->context = contexts_find(handle);
    like->blocking = !(flags & CU_STREAM_NON_BLOCKING);
    if (!like->context || !marks_prepare(like->context))
        return NULL;
    if (like->key.thread) {
        pthread_once(&once, make_thread_key);
        pthread_setspecific(thread_key, like->key.thread);
    }
    struct stream *stream;
    lock_take();
    TABLE_FIND(by_key, &like->key, stream);
    stream = stream ? stream : add(like);
    lock_drop();
    return stream;
}

enum stream_state streams_find(CUstream handle, bool per_thread, struct stream **stream)
{
    __typeof__((*stream)->key) key = {.handle = handle       ? handle
                                                : per_thread ? CU_STREAM_PER_THREAD
                                                             : CU_STREAM_LEGACY};
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    *stream = NULL;
    if (driver.cuStreamIsCapturing(key.handle, &capture) != CUDA_SUCCESS)
        return STREAM_UNTRACKED;
    if ((key.handle == CU_STREAM_LEGACY || key.handle == CU_STREAM_PER_THREAD) &&
        (driver.cuCtxGetCurrent(&key.context) != CUDA_SUCCESS || !key.context))
        return STREAM_UNTRACKED;
    if (key.handle == CU_STREAM_PER_THREAD)
        key.thread = &this_thread;
    uint64_t era = retirements;
    *stream = last_found.stream;
    if (!*stream || last_found.handle != key.handle || last_found.context != key.context ||
        last_found.retirements != era) {
        lock_take();
        TABLE_FIND(by_key, &key, *stream);
        lock_drop();
        if (!*stream)
            *stream = adopt(&(struct stream){.key = key}, capture != CU_STREAM_CAPTURE_STATUS_NONE);
        last_found = (__typeof__(last_found)){key.handle, key.context, *stream, era};
    }
    return !*stream                                   ? STREAM_UNTRACKED
           : capture == CU_STREAM_CAPTURE_STATUS_NONE ? STREAM_RUNS
                                                      : STREAM_CAPTURES;
}

/* Locked. */
static struct stream *known_internal(const struct context *context)
{
    for (size_t i = 0; i < record_count; i++)
        if (records[i]->ours && records[i]->context == context && !records[i]->retired)
            return records[i];
    return NULL;
}

struct stream *streams_internal(struct context *context)
{
    enum {
        FIRST_IN_LINE = -100
    }; /* the driver clamps this to its highest priority */
    struct context_scope scope;
    lock_take();
    struct stream *stream = known_internal(context);
    lock_drop();
    if (stream || !marks_prepare(context) || !contexts_enter(context, &scope))
        return stream;
    CUstream handle;
    if (driver.cuStreamCreateWithPriority(&handle, CU_STREAM_NON_BLOCKING, FIRST_IN_LINE) == CUDA_SUCCESS) {
        lock_take();
        stream = known_internal(context);
        stream =
            stream ? stream : add(&(struct stream){.key.handle = handle, .context = context, .ours = true});
        lock_drop();
        if (!stream || stream->key.handle != handle)
            driver.cuStreamDestroy_v2(handle);
    }
    contexts_leave(&scope);
    return stream;
}

void streams_retire(CUstream handle, uint32_t site)
{
    struct stream *stream;
    __typeof__(stream->key) key = {.handle = handle};
    lock_take();
    TABLE_FIND(by_key, &key, stream);
    struct fence last = stream && stream->marked < stream->tick ? order_advance(stream) : (struct fence){0};
    deaths[death_count % REMEMBERED_DEATHS].handle = handle;
    deaths[death_count++ % REMEMBERED_DEATHS].site = site;
    lock_drop();
    /* Its last frees can only be seen to finish if a mark follows them. */
    if (last.stream && streams_find(handle, false, &stream) == STREAM_RUNS)
        marks_place(last);
    lock_take();
    TABLE_FIND(by_key, &key, stream);
    if (stream)
        retire(stream);
    lock_drop();
}

void streams_created(CUstream handle)
{
    struct stream *stale;
    __typeof__(stale->key) key = {.handle = handle};
    lock_take();
    TABLE_FIND(by_key, &key, stale);
    if (stale)
        retire(stale);
    for (size_t i = 0; i < REMEMBERED_DEATHS; i++)
        if (deaths[i].handle == handle)
            deaths[i].site = 0;
    lock_drop();
}

uint32_t streams_destroyed_site(CUstream handle)
{
    for (size_t i = 0; handle && i < REMEMBERED_DEATHS; i++)
        if (deaths[i].handle == handle && deaths[i].site)
            return deaths[i].site;
    return 0;
}

const struct context *streams_destroyed_context(CUstream handle)
{
    for (size_t i = record_count; handle && i--;)
        if (records[i]->key.handle == handle && !records[i]->key.context)
            return records[i]->context->state == CONTEXT_GONE ? records[i]->context : NULL;
    return NULL;
}

void streams_forget_context(const struct context *context)
{
    lock_take();
    for (size_t i = 0; i < record_count; i++)
        if (records[i]->context == context) {
            order_complete((struct fence){records[i], records[i]->tick});
            retire(records[i]);
        }
    lock_drop();
}
