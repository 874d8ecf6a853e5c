/* What the programs that use PyTorch's allocator share. A correct scenario prints what it observes, and is
 * judged by comparing that with a run without cufence. */
#pragma once

#include <stdio.h>

#include "tests/jobs/programs/scenario.h"
#include "tests/pytorch/adapter/books.h"

/* main is exported so that the program can also be loaded as a module. */
#define PROGRAM(...)                                                                  \
    __attribute__((visibility("default"))) int main(int argc, char **argv)            \
    {                                                                                 \
        return program_main(argc, argv, (const struct scenario[]){__VA_ARGS__, {0}}); \
    }
#define LENGTH(array) (sizeof(array) / sizeof *(array))

int program_main(int argc, char **argv, const struct scenario *scenarios);

/* A tensor of the current stream, which must be `stream`, with `value` in each byte. */
struct tensor program_filled(CUstream stream, size_t size, uint8_t value);
void program_fill(CUstream stream, struct tensor tensor, uint8_t value);
/* Waits for the device, and prints the sum of the tensor's bytes. */
void program_print_sum(const char *name, struct tensor tensor);
/* Prints how much of the device is in use, by cuMemGetInfo and by what is really mapped. The figures are
 * rounded to 128 MiB, so that what guard pages cost does not show. */
void program_print_device_memory(const char *when);

/* These do what torch.cuda.CUDAGraph does. The stream is the current one until the capture ends. */
void program_begin_capture(int pool, CUstream stream);
CUgraphExec program_end_capture(int pool, CUstream stream);
/* On the default stream. */
void program_replay(CUgraphExec graph);
void program_destroy_graph(int pool, CUgraphExec graph);

/* Changing lengths that nearly fill a device of 1 GiB, after which cufence serves large tensors from its
 * arena. */
void program_crowd(void);
