#include "interpose/timeline/captures.h"

#include <stdatomic.h>
#include <utlist.h>

#include "interpose/base/check.h"
#include "interpose/base/metadata.h"
#include "interpose/base/time.h"

/* The driver looks for captures only as a wait starts, but a thread can be kept from starting it for long. We
 * cannot wait for its end, which may depend on the thread that wants to capture. */
#define HEAD_START SECOND

struct capture {
    struct stream_key stream;
    const struct context *context;
    struct capture *next;
};

static struct capture *captures GUARDED_BY(main_lock);
/* A capture for which there was no memory is counted, and never ends. */
static atomic_uint open_count;
static atomic_uint holding_off;

void captures_begin(const struct stream_key *stream, const struct context *context)
{
    open_count++;
    lock_take(&main_lock);
    struct capture *capture = metadata_alloc(sizeof *capture);
    if (capture) {
        *capture = (struct capture){.stream = *stream, .context = context};
        LL_PREPEND(captures, capture);
    }
    lock_drop(&main_lock);
    for (struct deadline deadline = time_deadline(HEAD_START); holding_off && time_pause(&deadline);)
        continue;
}

static void end(struct capture *capture) REQUIRES(main_lock)
{
    ASSERT(open_count > 0);
    LL_DELETE(captures, capture);
    metadata_free(capture, sizeof *capture);
    open_count--;
}

void captures_end(const struct stream_key *stream)
{
    struct capture *capture = captures;
    while (capture && memcmp(&capture->stream, stream, sizeof *stream) != 0)
        capture = capture->next;
    if (capture)
        end(capture);
}

void captures_end_in(const struct context *context)
{
    struct capture *capture, *next;
    LL_FOREACH_SAFE (captures, capture, next)
        if (capture->context && contexts_covers(context, capture->context))
            end(capture);
}

bool captures_are_open(void)
{
    return open_count != 0;
}

bool captures_hold_off(void)
{
    holding_off++;
    return !captures_are_open();
}

void captures_let_begin(void)
{
    holding_off--;
}
