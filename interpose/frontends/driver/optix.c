/* OptiX, whose work does not pass through the driver's public functions. A program asks libnvoptix to fill a
 * table of functions, and we stand in for those that run the job's data through the GPU. */
#include <stdatomic.h>

#include "interpose/base/loader.h"
#include "interpose/buffers/foreign.h"
#include "interpose/frontends/driver/submission.h"
#include "interpose/journal/journal.h"
#include "interpose/launches/launches.h"
#include "interpose/lifecycle/lifecycle.h"
#include "interpose/modules/kernels.h"

/* Each gives an OptixResult, which is 0 for success. */
typedef int query_function(int abi, unsigned count, void *keys, const void **values, void **table,
                           size_t size);
typedef int launch_function(void *pipeline, CUstream stream, CUdeviceptr parameters, size_t size,
                            const void *bindings, unsigned width, unsigned height, unsigned depth);
typedef int build_function(void *context, CUstream stream, const void *options, const void *inputs,
                           unsigned input_count, CUdeviceptr scratch, size_t scratch_size, CUdeviceptr output,
                           size_t output_size, void *handle, const void *properties, unsigned property_count);

enum {
    MOST_PARAMETER_WORDS = 2048
};

/* OptiX 7.0 to 9.1: the ABI version, the length of its table, and where optixAccelBuild and optixLaunch are.
 */
// clang-format off
#define ABIS(X)                                                                        \
    X(22, 36, 21, 28) X(36, 37, 22, 29) X(41, 38, 22, 29) X(47, 38, 22, 29)            \
    X(55, 43, 25, 34) X(60, 43, 25, 34) X(68, 47, 25, 38) X(84, 48, 25, 39)            \
    X(87, 48, 25, 39) X(93, 50, 25, 39) X(105, 52, 25, 41) X(118, 60, 33, 49)
// clang-format on

/* OptiX may call the driver's public functions meanwhile, and those are the job's calls. So we are in a hook
 * only before and after it. */
struct work {
    struct submission submission;
    struct shim_call call;
    bool is_jobs, tracked;
};

static bool open_work(struct work *work, const char *name, CUstream stream) EXCLUDES(main_lock)
{
    work->call = (struct shim_call){.name = name, .via = &driver};
    work->is_jobs = !shim_call.name && hooks_active() && driver_is_bound();
    if (!work->is_jobs)
        return false;
    shim_call = work->call;
    work->tracked = submission_open(&work->submission, stream, LAUNCH_KERNEL);
    shim_call.name = work->tracked ? name : NULL;
    return work->tracked;
}

static void begin_work(struct work *work, const void *bytes, size_t size, const uint32_t extent[3])
    EXCLUDES(main_lock)
{
    struct submission *submission = &work->submission;
    const struct kernel *kernel = kernels_outside_driver(work->call.name, size);
    submission->record.what = kernel ? kernel->id : 0;
    submission->record.size = (uint32_t)size;
    submission->bytes = bytes;
    for (int axis = 0; extent && axis < 3; axis++) {
        submission->record.grid[axis] = extent[axis];
        submission->record.block[axis] = 1;
    }
    submission_begin(submission, NULL, 0);
    shim_call.name = NULL;
}

/* A program may end on OptiX's error without asking the driver, so we ask whether a fault is behind it. */
static int end_work(struct work *work, int result) EXCLUDES(main_lock)
{
    if (!work->is_jobs)
        return result;
    struct submission *submission = &work->submission;
    shim_call = work->call;
    if (work->tracked && submission_end(submission, result ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS).stream)
        submission_scan_if_strict(submission);
    if (result && submission->state != STREAM_CAPTURES)
        hooks_failed(driver.cuStreamQuery(submission->handle), 0);
    shim_call.name = NULL;
    return result;
}

/* Where the newest copy to these bytes read them from; 0 unless that is pinned memory, which the job must
 * leave as it is until the copy has run. */
static uint64_t source_of(CUdeviceptr parameters, size_t size, const struct stream *stream)
    REQUIRES(main_lock)
{
    struct journal_copy copy;
    if (!launches_last_copy(stream, parameters, size, &copy))
        return 0;
    const struct journal_buffer *source = foreign_find(copy.from);
    return source && source->memory == MEMORY_PINNED ? copy.from + (parameters - copy.to) : 0;
}

/* The launch's parameters are in device memory. What stands for them is the host's copy, or else their
 * address.
 */
static int launch(launch_function *real, void *pipeline, CUstream stream, CUdeviceptr parameters, size_t size,
                  const void *bindings, const uint32_t extent[3])
{
    struct work work;
    uint64_t words[MOST_PARAMETER_WORDS];
    if (open_work(&work, "optixLaunch", stream)) {
        lock_take(&main_lock);
        uint64_t source = size <= sizeof words ? source_of(parameters, size, work.submission.stream) : 0;
        lock_drop(&main_lock);
        bool is_read = source && loader_peek(words, source, size);
        begin_work(&work, is_read ? (void *)words : &parameters, is_read ? size : sizeof parameters, extent);
    }
    return end_work(&work,
                    real(pipeline, stream, parameters, size, bindings, extent[0], extent[1], extent[2]));
}

static void begin_build(struct work *work, CUstream stream, CUdeviceptr scratch, CUdeviceptr output)
    EXCLUDES(main_lock)
{
    if (open_work(work, "optixAccelBuild", stream))
        begin_work(work, (CUdeviceptr[]){scratch, output}, 2 * sizeof scratch, NULL);
}

/* Each version may have functions of its own, and a process may use several. */
#define STAND_INS(abi, entries, build_at, launch_at)                                                      \
    static void *_Atomic real_build_##abi, *_Atomic real_launch_##abi;                                    \
    static int launch_##abi(void *pipeline, CUstream stream, CUdeviceptr parameters, size_t size,         \
                            const void *bindings, unsigned width, unsigned height, unsigned depth)        \
    {                                                                                                     \
        return launch(real_launch_##abi, pipeline, stream, parameters, size, bindings,                    \
                      (uint32_t[]){width, height, depth});                                                \
    }                                                                                                     \
    static int build_##abi(void *context, CUstream stream, const void *options, const void *inputs,       \
                           unsigned input_count, CUdeviceptr scratch, size_t scratch_size,                \
                           CUdeviceptr output, size_t output_size, void *handle, const void *properties,  \
                           unsigned property_count)                                                       \
    {                                                                                                     \
        struct work work;                                                                                 \
        build_function *real = real_build_##abi;                                                          \
        begin_build(&work, stream, scratch, output);                                                      \
        return end_work(&work, real(context, stream, options, inputs, input_count, scratch, scratch_size, \
                                    output, output_size, handle, properties, property_count));            \
    }
ABIS(STAND_INS)

static const struct entry {
    int abi;
    size_t table_length, index;
    void *stand_in;
    void *_Atomic *real;
} entries[] = {
#define ROWS(abi, length, build_at, launch_at)               \
    {abi, length, build_at, build_##abi, &real_build_##abi}, \
        {abi, length, launch_at, launch_##abi, &real_launch_##abi},
    ABIS(ROWS)};

static query_function *_Atomic real_query;

static int query(int abi, unsigned count, void *keys, const void **values, void **table, size_t size)
{
    int result = real_query(abi, count, keys, values, table, size);
    bool is_known = false;
    for (const struct entry *entry = entries; !result && entry < entries + sizeof entries / sizeof *entries;
         entry++)
        if (entry->abi == abi && entry->table_length * sizeof *table == size) {
            *entry->real = table[entry->index];
            table[entry->index] = entry->stand_in;
            is_known = true;
        }
    if (!result && !is_known && hooks_active() && lifecycle_start())
        journal_note_unlocked(
            "OptiX launches were not recorded: cufence knows its versions 7.0 to 9.1 only.");
    return result;
}

void *hooks_optix_query(void *real)
{
    query_function *first = NULL;
    return atomic_compare_exchange_strong(&real_query, &first, real) || first == real ? (void *)query : real;
}
