/* Words that a stream writes or waits for. The host may poll them, so the accesses are atomic. */
#include "tests/sim/memory.h"
#include "tests/sim/stream.h"

static bool is_met(const struct word *word, uint64_t seen)
{
    unsigned unused_bits = 64 - 8 * word->size;
    switch (word->condition & ~CU_STREAM_WAIT_VALUE_FLUSH) {
    case CU_STREAM_WAIT_VALUE_EQ:
        return seen == word->value;
    case CU_STREAM_WAIT_VALUE_AND:
        return seen & word->value;
    case CU_STREAM_WAIT_VALUE_NOR:
        return ~(seen | word->value) << unused_bits != 0;
    default:
        return (int64_t)((seen - word->value) << unused_bits) >= 0;
    }
}

bool word_run(const struct work *work)
{
    const struct word *word = &work->word;
    uint64_t size = word->size;
    void *at = mmu_translate(work->context, word->address, &size,
                             work->kind == WORK_WAIT ? ACCESS_READ : ACCESS_WRITE);
    if (!at)
        return false;
    if (work->kind == WORK_WAIT)
        return is_met(word, word->size == 4 ? __atomic_load_n((uint32_t *)at, __ATOMIC_ACQUIRE)
                                            : __atomic_load_n((uint64_t *)at, __ATOMIC_ACQUIRE));
    if (word->size == 4)
        __atomic_store_n((uint32_t *)at, word->value, __ATOMIC_RELEASE);
    else
        __atomic_store_n((uint64_t *)at, word->value, __ATOMIC_RELEASE);
    return true;
}

static CUresult submit(CUstream handle, enum work_kind kind, struct word word)
{
    struct stream *stream;
    CUresult result = stream_find_for_work(handle, &stream);
    if (result)
        return result;
    const struct buffer *buffer = buffer_find(word.address);
    if (word.address % word.size || !mmu_holds(word.address, word.size) || (buffer && buffer->pool) ||
        mmu_find(word.address, 1)->kind == MAPPING_MANAGED)
        return CUDA_ERROR_INVALID_VALUE;
    return stream_submit(stream, (struct work){kind, .word = word});
}

#define WORD_ENTRY(name, version, kind, type)                                                          \
    ENTRY_PT(name, _ptsz, version, HEALTHY, (CUstream, stream), (CUdeviceptr, address), (type, value), \
             (unsigned, flags))                                                                        \
    {                                                                                                  \
        return submit(stream, kind, (struct word){address, value, sizeof value, flags});               \
    }

WORD_ENTRY(cuStreamWriteValue32, 8000, WORK_WRITE, cuuint32_t)
WORD_ENTRY(cuStreamWriteValue32_v2, 11070, WORK_WRITE, cuuint32_t)
WORD_ENTRY(cuStreamWriteValue64, 9000, WORK_WRITE, cuuint64_t)
WORD_ENTRY(cuStreamWriteValue64_v2, 11070, WORK_WRITE, cuuint64_t)
WORD_ENTRY(cuStreamWaitValue32, 8000, WORK_WAIT, cuuint32_t)
WORD_ENTRY(cuStreamWaitValue32_v2, 11070, WORK_WAIT, cuuint32_t)
WORD_ENTRY(cuStreamWaitValue64, 9000, WORK_WAIT, cuuint64_t)
WORD_ENTRY(cuStreamWaitValue64_v2, 11070, WORK_WAIT, cuuint64_t)
