#include "interpose/timeline/streams.h"

#include <pthread.h>
#include <stdatomic.h>

#include "interpose/base/lock.h"
#include "interpose/base/metadata.h"
#include "interpose/base/time.h"
#include "interpose/journal/journal.h"
#include "interpose/timeline/captures.h"
#include "interpose/timeline/marks.h"
#include "interpose/timeline/order.h"
#include "interpose/timeline/progress.h"

enum {
    DESTROYED_REMEMBERED = 256
};

static struct stream *by_key GUARDED_BY(main_lock);
LARGE static struct stream *records[STREAM_LIMIT] GUARDED_BY(main_lock);
static size_t record_count GUARDED_BY(main_lock);

LARGE static struct {
    CUstream handle;
    uint32_t site;
} destroyed[DESTROYED_REMEMBERED] GUARDED_BY(main_lock);
static size_t destroyed_count GUARDED_BY(main_lock);

static pthread_key_t thread_key;
static _Thread_local char this_thread;

/* What this thread found last. It is valid until any stream ends. */
static _Thread_local struct {
    CUstream handle;
    CUcontext context;
    struct stream *stream;
    uint64_t streams_ended;
} last_found;
static _Atomic uint64_t ended;

uint64_t streams_ended(void)
{
    return ended;
}

size_t streams_count(void)
{
    return record_count;
}

struct stream *streams_at(size_t index)
{
    return records[index];
}

static void end_stream(struct stream *stream) REQUIRES(main_lock)
{
    if (!stream->destroyed && !stream->internal) {
        HASH_DEL(by_key, stream);
        captures_end(&stream->key);
    }
    stream->destroyed = true;
    ended++;
}

static void on_thread_exit(void *thread) EXCLUDES(main_lock)
{
    lock_take(&main_lock);
    for (size_t i = 0; i < record_count; i++)
        if (records[i]->key.thread == thread)
            end_stream(records[i]);
    lock_drop(&main_lock);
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

/* Old records are used again only when there is no room for new ones, which keeps numbers in reports
 * apart. */
static struct stream *spare_record(void) REQUIRES(main_lock)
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
        if (stream->destroyed && !stream->queries && order_passed((struct fence){stream, stream->tick}))
            return stream;
    }
    journal_note("The job had more streams at once than can be followed; work on the others is unchecked.");
    return NULL;
}

static struct stream *add(const struct stream *like) REQUIRES(main_lock)
{
    struct stream *stream = spare_record();
    if (!stream)
        return NULL;
    *stream = (struct stream){.key = like->key,
                              .id = stream->id,
                              .context = like->context,
                              .blocking = like->blocking,
                              .internal = like->internal,
                              .tick = stream->tick,
                              .marked = stream->tick,
                              .done = stream->tick};
    marks_reset(stream);
    struct journal_stream *record = journal_record(SECTION_STREAMS, stream->id);
    record->context = stream->context->id;
    record->done = stream->done;
    record->non_blocking = !stream->blocking;
    record->role = stream->internal      ? STREAM_INTERNAL
                   : stream->key.thread  ? STREAM_PER_THREAD
                   : stream->key.context ? STREAM_LEGACY
                                         : STREAM_CREATED;
    if (!stream->internal) {
        TABLE_ADD(by_key, stream);
        stream->destroyed = !TABLE_HOLDS(stream);
    }
    return stream->destroyed ? NULL : stream;
}

/* Asking for the flags of a stream that is capturing ends the capture (driver 580). To take a blocking stream
 * for a non-blocking one only loses some ordering. */
RARE static struct stream *adopt(struct stream_key key, bool capturing) EXCLUDES(main_lock)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct stream like = {.key = key};
    CUcontext handle = key.context;
    unsigned flags = capturing ? CU_STREAM_NON_BLOCKING : 0;
    if (!handle && (driver.cuStreamGetCtx(key.handle, &handle) != CUDA_SUCCESS ||
                    (!capturing && driver.cuStreamGetFlags(key.handle, &flags) != CUDA_SUCCESS)))
        return NULL;
    like.context = contexts_find(handle);
    if (!like.context || !marks_prepare(like.context))
        return NULL;
    /* A green context's streams do not wait for its legacy one. */
    like.blocking = !(flags & CU_STREAM_NON_BLOCKING) && like.context->owner == like.context;
    if (key.thread) {
        pthread_once(&once, make_thread_key);
        pthread_setspecific(thread_key, key.thread);
    }
    struct stream *stream;
    lock_take(&main_lock);
    TABLE_FIND(by_key, &key, stream);
    stream = stream ? stream : add(&like);
    lock_drop(&main_lock);
    return stream;
}

bool streams_key(CUstream handle, bool per_thread, struct stream_key *key)
{
    *key = (struct stream_key){.handle = handle       ? handle
                                         : per_thread ? CU_STREAM_PER_THREAD
                                                      : CU_STREAM_LEGACY};
    if (UNLIKELY(key->handle == CU_STREAM_PER_THREAD))
        key->thread = &this_thread;
    else if (key->handle != CU_STREAM_LEGACY)
        return true;
    return LIKELY(driver.cuCtxGetCurrent(&key->context) == CUDA_SUCCESS && key->context);
}

/* The legacy stream never captures, but it may not be used while a blocking stream does. For any other stream
 * the question also shows that the handle is valid. */
static enum stream_state ask_state(const struct stream_key *key) EXCLUDES(main_lock)
{
    CUstreamCaptureStatus capture;
    if (key->handle == CU_STREAM_LEGACY && LIKELY(!captures_are_open()))
        return STREAM_RUNS;
    if (UNLIKELY(driver.cuStreamIsCapturing(key->handle, &capture) != CUDA_SUCCESS))
        return STREAM_UNTRACKED;
    return LIKELY(capture == CU_STREAM_CAPTURE_STATUS_NONE) ? STREAM_RUNS : STREAM_CAPTURES;
}

static bool was_found_last(const struct stream_key *key)
{
    return LIKELY(last_found.handle == key->handle && last_found.context == key->context &&
                  last_found.streams_ended == ended);
}

OFTEN static struct stream *look_up(struct stream_key key) EXCLUDES(main_lock)
{
    struct stream *stream;
    lock_take(&main_lock);
    TABLE_FIND(by_key, &key, stream);
    if (stream)
        last_found = (__typeof__(last_found)){key.handle, key.context, stream, ended};
    lock_drop(&main_lock);
    return stream;
}

static struct stream *known_by(const struct stream_key *key) EXCLUDES(main_lock)
{
    return was_found_last(key) ? last_found.stream : look_up(*key);
}

enum stream_state streams_find(CUstream handle, bool per_thread, struct stream **stream)
{
    struct stream_key key;
    enum stream_state state = streams_key(handle, per_thread, &key) ? ask_state(&key) : STREAM_UNTRACKED;
    *stream = NULL;
    if (LIKELY(state != STREAM_UNTRACKED) && UNLIKELY(!(*stream = known_by(&key))))
        *stream = adopt(key, state == STREAM_CAPTURES);
    return *stream ? state : STREAM_UNTRACKED;
}

struct stream *streams_running(CUstream handle, uint64_t *ended_before)
{
    struct stream_key key;
    struct stream *stream = streams_key(handle, false, &key) ? known_by(&key) : NULL;
    *ended_before = last_found.streams_ended;
    return stream && (LIKELY(!captures_are_open()) || ask_state(&key) == STREAM_RUNS) ? stream : NULL;
}

struct stream *streams_known(CUstream handle)
{
    struct stream *stream;
    struct stream_key key = {.handle = handle};
    lock_take(&main_lock);
    TABLE_FIND(by_key, &key, stream);
    lock_drop(&main_lock);
    return stream;
}

uint64_t streams_capture_id(const struct stream *stream)
{
    CUstreamCaptureStatus status;
    cuuint64_t id;
    CUresult result = driver.cuStreamGetCaptureInfo_v2(stream->key.handle, &status, &id, NULL, NULL, NULL);
    return result == CUDA_SUCCESS && status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? id : 0;
}

static struct stream *known_internal(const struct context *context) REQUIRES(main_lock)
{
    for (size_t i = 0; i < record_count; i++)
        if (records[i]->internal && records[i]->context == context && !records[i]->destroyed)
            return records[i];
    return NULL;
}

OFF_PATH struct stream *streams_internal(struct context *context)
{
    enum {
        HIGHEST_PRIORITY = -100 /* the driver clamps it */
    };
    struct context_scope scope;
    context = context->owner;
    lock_take(&main_lock);
    struct stream *stream = known_internal(context);
    lock_drop(&main_lock);
    if (stream || !marks_prepare(context) || !contexts_enter(context, &scope))
        return stream;
    CUstream handle;
    if (driver.cuStreamCreateWithPriority(&handle, CU_STREAM_NON_BLOCKING, HIGHEST_PRIORITY) ==
        CUDA_SUCCESS) {
        lock_take(&main_lock);
        stream = known_internal(context);
        stream = stream ? stream
                        : add(&(struct stream){.key.handle = handle, .context = context, .internal = true});
        lock_drop(&main_lock);
        if (!stream || stream->key.handle != handle)
            driver.cuStreamDestroy_v2(handle);
    }
    contexts_leave(&scope);
    return stream;
}

static bool is_being_queried(const struct stream *stream) EXCLUDES(main_lock)
{
    lock_take(&main_lock);
    bool queried = stream->queries != 0;
    lock_drop(&main_lock);
    return queried;
}

/* Once a stream is gone, only a mark can show that its last frees and launches have finished. */
static void mark_the_end(struct stream *stream) MAY_DROP(main_lock)
{
    struct stream *found;
    if (stream->marked >= stream->tick || stream->done >= stream->tick)
        return;
    struct fence last = order_advance(stream);
    lock_drop(&main_lock);
    if (streams_find(stream->key.handle, false, &found) == STREAM_RUNS && found == stream)
        progress_ask(last, PROGRESS_TO_REUSE);
    lock_take(&main_lock);
}

void streams_mark_ends(struct context *context)
{
    struct context_scope scope;
    if (!contexts_enter(context, &scope))
        return;
    lock_take(&main_lock);
    for (size_t i = 0; i < record_count; i++)
        if (records[i]->context == context && !records[i]->destroyed && !records[i]->key.thread)
            mark_the_end(records[i]);
    lock_drop(&main_lock);
    contexts_leave(&scope);
}

void streams_destroy(CUstream handle, uint32_t site)
{
    struct stream *stream;
    struct stream_key key = {.handle = handle};
    lock_take(&main_lock);
    TABLE_FIND(by_key, &key, stream);
    if (stream)
        mark_the_end(stream);
    destroyed[destroyed_count % DESTROYED_REMEMBERED].handle = handle;
    destroyed[destroyed_count++ % DESTROYED_REMEMBERED].site = site;
    TABLE_FIND(by_key, &key, stream);
    if (stream)
        end_stream(stream);
    else
        captures_end(&key);
    lock_drop(&main_lock);
    for (struct deadline deadline = time_deadline(SECOND);
         stream && is_being_queried(stream) && time_pause(&deadline);)
        continue;
}

void streams_created(CUstream handle)
{
    struct stream *stale;
    struct stream_key key = {.handle = handle};
    lock_take(&main_lock);
    TABLE_FIND(by_key, &key, stale);
    if (stale)
        end_stream(stale);
    for (size_t i = 0; i < DESTROYED_REMEMBERED; i++)
        if (destroyed[i].handle == handle)
            destroyed[i].site = 0;
    lock_drop(&main_lock);
}

uint32_t streams_destroyed_site(CUstream handle)
{
    for (size_t i = 0; handle && i < DESTROYED_REMEMBERED; i++)
        if (destroyed[i].handle == handle && destroyed[i].site)
            return destroyed[i].site;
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
    lock_take(&main_lock);
    for (size_t i = 0; i < record_count; i++)
        if (contexts_covers(context, records[i]->context)) {
            if (context->owner == context)
                order_complete((struct fence){records[i], records[i]->tick});
            end_stream(records[i]);
        }
    captures_end_in(context);
    lock_drop(&main_lock);
}
