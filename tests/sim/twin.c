/* The host twins of examples/driver/kernels.ptx. examples/driver/support.h says what each kernel does. */
#include "tests/sim/code.h"
#include "tests/sim/confirm.h"
#include "tests/sim/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

static uint64_t parameter(const struct task *task, size_t index)
{
    const struct parameter *where = &task->work.launch.kernel->parameters[index];
    uint64_t value = 0;
    memcpy(&value, task->work.bytes + where->offset, MIN(where->size, sizeof value));
    return value;
}

static bool fail(const struct task *task, CUresult code, enum warp_error error, uint64_t address)
{
    fault_raise(task->work.context, (struct fault){code, .warp_error = error, .address = address});
    return false;
}

static bool check_aligned(const struct task *task, uint64_t address, unsigned size)
{
    return address % size == 0 || fail(task, CUDA_ERROR_MISALIGNED_ADDRESS, WARP_MISALIGNED, address);
}

/* One aligned value, or NULL after a fault. */
static void *touch(const struct task *task, uint64_t address, uint64_t size, enum access access)
{
    return check_aligned(task, address, size) ? mmu_translate(task->work.context, address, &size, access)
                                              : NULL;
}

static bool fill(const struct task *task, uint64_t address, uint64_t count, uint32_t value, unsigned unit)
{
    return !count || (check_aligned(task, address, unit) &&
                      memset_fill(task->work.context, address, count * unit, value, unit));
}

static bool fill_from(const struct task *task, uint64_t base, unsigned unit)
{
    return fill(task, base + parameter(task, 1) * unit, parameter(task, 2), parameter(task, 3), unit);
}

static bool fill_bytes(const struct task *task)
{
    return fill_from(task, parameter(task, 0), 1);
}

static bool fill_words(const struct task *task)
{
    return fill_from(task, parameter(task, 0), 4);
}

static bool fill_indirect(const struct task *task)
{
    const uint64_t *table = touch(task, parameter(task, 0), 8, ACCESS_READ);
    return table && fill_from(task, *table, 4);
}

static bool fill_view(const struct task *task)
{
    uint64_t view[3];
    memcpy(view, task->work.bytes, sizeof view);
    return fill(task, view[1], view[0], view[2], 4);
}

static bool sum(const struct task *task, unsigned unit)
{
    uint64_t address = parameter(task, 0) + parameter(task, 1) * unit, size = parameter(task, 2) * unit,
             total = 0;
    if (size && !check_aligned(task, address, unit))
        return false;
    for (uint64_t done = 0, part; done < size; done += part) {
        part = size - done;
        const void *at = mmu_translate(task->work.context, address + done, &part, ACCESS_READ);
        if (!at)
            return false;
        for (uint64_t i = 0; i < part / unit; i++)
            total += unit == 1 ? ((const uint8_t *)at)[i] : ((const uint32_t *)at)[i];
    }
    uint64_t *result = touch(task, parameter(task, 3), 8, ACCESS_ATOMIC);
    if (result)
        __atomic_fetch_add(result, total, __ATOMIC_RELEASE);
    return result;
}

static bool sum_bytes(const struct task *task)
{
    return sum(task, 1);
}

static bool sum_words(const struct task *task)
{
    return sum(task, 4);
}

static bool copy_bytes(const struct task *task)
{
    for (uint64_t done = 0, size = parameter(task, 2), part; done < size; done += part) {
        part = size - done;
        const uint8_t *from =
            mmu_translate(task->work.context, parameter(task, 1) + done, &part, ACCESS_READ);
        uint8_t *to = mmu_translate(task->work.context, parameter(task, 0) + done, &part, ACCESS_WRITE);
        if (!from || !to)
            return false;
        memmove(to, from, part);
    }
    return true;
}

static bool store_indexed(const struct task *task)
{
    int32_t index = (int32_t)(uint32_t)(parameter(task, 1) * parameter(task, 2));
    return fill(task, parameter(task, 0) + index, 1, parameter(task, 3), 1);
}

static bool load_word(const struct task *task)
{
    const uint32_t *word = touch(task, parameter(task, 0) + parameter(task, 1), 4, ACCESS_READ);
    return word && fill(task, parameter(task, 2), 1, *word, 4);
}

static bool gather_word(const struct task *task)
{
    const int32_t *pick = touch(task, parameter(task, 0) + parameter(task, 1) * 4, 4, ACCESS_READ);
    const uint32_t *word = pick ? touch(task, parameter(task, 2) + (int64_t)*pick * 4, 4, ACCESS_READ) : NULL;
    return word && fill(task, parameter(task, 3), 1, *word, 4);
}

static bool add_atomic(const struct task *task)
{
    const struct launch *launch = &task->work.launch;
    uint32_t *word = touch(task, parameter(task, 0) + parameter(task, 1) * 4, 4, ACCESS_ATOMIC);
    uint32_t amount = parameter(task, 2);
    for (int axis = 0; axis < 3; axis++)
        amount *= launch->grid[axis] * launch->block[axis];
    if (word)
        __atomic_fetch_add(word, amount, __ATOMIC_RELEASE);
    return word;
}

static bool sleep_for(const struct task *task)
{
    return queue_now() - task->started >= parameter(task, 0) * 1000000;
}

static bool spin_until(const struct task *task)
{
    const uint32_t *flag = touch(task, parameter(task, 0), 4, ACCESS_READ);
    return flag && __atomic_load_n(flag, __ATOMIC_ACQUIRE);
}

static bool store_shared(const struct task *task)
{
    return parameter(task, 0) < task->work.launch.shared ||
           fail(task, CUDA_ERROR_ILLEGAL_ADDRESS, WARP_OUT_OF_RANGE, 0);
}

/* The driver prints an assertion in pieces, through its import of vfprintf. */
__attribute__((format(printf, 1, 2))) static void print_piece(const char *format, ...)
{
    static int (*volatile print)(FILE *, const char *, va_list);
    va_list arguments;
    va_start(arguments, format);
    print = vfprintf;
    print(stderr, format, arguments);
    va_end(arguments);
}

static bool assert_below(const struct task *task)
{
    const uint32_t *index = touch(task, parameter(task, 0), 4, ACCESS_READ);
    if (!index || *index < parameter(task, 1))
        return index;
    print_piece("%s:1: assert_below: block: [0,0,0], thread: [0,0,0", "kernels.ptx");
    print_piece("] Assertion `%s", "index < limit");
    print_piece("` failed.\n");
    return fail(task, CUDA_ERROR_ASSERT, WARP_NO_ERROR, 0);
}

static bool trap_now(const struct task *task)
{
    return fail(task, CUDA_ERROR_LAUNCH_FAILED, WARP_NO_ERROR, 0);
}

static bool sync_lanes(const struct task *task)
{
    unsigned lanes = MIN(task->work.launch.block[0], 32);
    return !(~parameter(task, 0) & ((1ULL << lanes) - 1)) ||
           fail(task, CUDA_ERROR_ILLEGAL_INSTRUCTION, WARP_ILLEGAL_INSTRUCTION, 0);
}

/* Dr.Jit's compress_small(mask, indices, size, count). Each thread reads four bytes, whatever the size. */
static bool compress_small(const struct task *task)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < 4 * task->work.launch.block[0]; i++) {
        const uint8_t *is_set = touch(task, parameter(task, 0) + i, 1, ACCESS_READ);
        if (!is_set || (*is_set && !fill(task, parameter(task, 1) + UINT64_C(4) * count++, 1, i, 4)))
            return false;
    }
    return fill(task, parameter(task, 3), 1, count, 4);
}

static bool do_nothing(IGNORED const struct task *task)
{
    return true;
}

const struct twin twin_of_empty_kernel = {"", 0, do_nothing};

#define TWIN(name, parameter_bytes)  \
    {                                \
#name, parameter_bytes, name \
    }

static const struct twin twins[] = {
    TWIN(fill_bytes, 28),  TWIN(fill_words, 28),     TWIN(fill_indirect, 28), TWIN(fill_view, 24),
    TWIN(sum_bytes, 32),   TWIN(sum_words, 32),      TWIN(copy_bytes, 24),    TWIN(store_indexed, 20),
    TWIN(load_word, 24),   TWIN(add_atomic, 20),     TWIN(sleep_for, 4),      TWIN(spin_until, 8),
    TWIN(store_shared, 4), TWIN(assert_below, 12),   TWIN(trap_now, 0),       TWIN(sync_lanes, 4),
    TWIN(gather_word, 32), TWIN(compress_small, 32),
};

const struct twin *twin_find(const char *name)
{
    for (size_t i = 0; i < COUNT(twins); i++)
        if (strcmp(twins[i].name, name) == 0)
            return &twins[i];
    return strcmp(redzones_twin.name, name) == 0 ? &redzones_twin : confirm_twin_find(name);
}

bool twin_run(const struct task *task)
{
    const struct kernel *kernel = task->work.launch.kernel;
    bool finished = kernel->twin->run(task);
    *kernel->launches += finished;
    return finished;
}
