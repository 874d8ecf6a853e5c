/* What the driver-API examples and tests share: start-up, checks, and these kernels from kernels.ptx.
 * `first`, `offset` and `index` are signed. Ranges are shared out over any one-dimensional grid.
 *
 *   fill_bytes(base, first, count, value)       base[first] to base[first + count - 1] = value
 *   fill_words(base, first, count, value)       the same in 32-bit words
 *   fill_indirect(table, first, count, value)   fill_words, with a base that is read from *table
 *   fill_view(struct view)                      fill_words, with the pointer inside a struct
 *   sum_bytes(base, first, count, total)        adds the range to the 64-bit *total
 *   sum_words(base, first, count, total)
 *   copy_bytes(to, from, count)
 *   store_indexed(base, row, width, value)      the byte base[row * width] = value, with a 32-bit product
 *   load_word(base, offset, result)             *result = the word `offset` bytes from base
 *   gather_word(picks, index, values, result)   *result = values[picks[index]], in signed 32-bit words
 *   add_atomic(base, index, value)              each thread adds value to the word base[index]
 *   sleep_for(milliseconds)
 *   spin_until(flag)                            until the word *flag is not 0
 *   store_shared(offset)                        stores a byte in dynamic shared memory
 *   assert_below(index, limit)                  assert(*index < limit)
 *   trap_now()
 *   sync_lanes(mask)                            an illegal instruction if the mask leaves out a running lane
 *   do_nothing(unused)
 */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    SUPPORT_SKIPPED = 77,
    SUPPORT_PARAMETERS = 4
};

struct view {
    uint64_t count;
    CUdeviceptr words;
    uint32_t value;
};

extern const char support_ptx[];

/* Starts the driver on device 0. True if the program was given the argument `correct`. */
bool support_start(int argc, char **argv);
bool support_has_argument(int argc, char **argv, const char *word);
/* Makes the device's primary context current on this thread, and loads the kernels there. */
CUcontext support_use_device(CUdevice device);
/* Device 4, or the last one if there are fewer. Skips the program if there is only one. */
CUdevice support_other_device(void);
_Noreturn void support_skip(const char *reason);

/* Loads the kernels into the current context, for this thread's support_kernel. */
void support_load_kernels(void);
CUfunction support_kernel(const char *name);
void **support_point_at(uint64_t *values, void **pointers);

/* These end the program with status 1 when something is wrong. */
void support_check(CUresult result, const char *call, const char *file, int line);
void support_expect(uint64_t value, uint64_t expected, const char *what);
/* Waits for the current context, then reads. */
uint64_t support_read(CUdeviceptr address, size_t size);
void support_expect_words(CUdeviceptr words, size_t count, uint32_t expected);

#define CHECK(call) support_check(call, #call, __FILE__, __LINE__)

/* Kernel parameters from integers. A narrower parameter takes the low bytes. */
#define PARAMETERS(...) \
    support_point_at((uint64_t[SUPPORT_PARAMETERS]){__VA_ARGS__}, (void *[SUPPORT_PARAMETERS]){0})

/* Macros, so that a report names the example's own line. */
#define LAUNCH_GRID(stream, blocks, threads, kernel, ...)                                        \
    support_check(cuLaunchKernel(support_kernel(kernel), blocks, 1, 1, threads, 1, 1, 0, stream, \
                                 PARAMETERS(__VA_ARGS__), NULL),                                 \
                  "launching " kernel, __FILE__, __LINE__)
#define LAUNCH(stream, kernel, ...) LAUNCH_GRID(stream, 1, 256, kernel, __VA_ARGS__)
