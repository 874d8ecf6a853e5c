/* Printing what PyTorch's allocator knows. No address is printed, so that two runs can be compared. */
#pragma once

#include "tests/pytorch/adapter/allocator.h"

#ifdef __cplusplus
extern "C" {
#endif

void books_print_backend(void);
/* The current device's, as in torch.cuda.memory_stats(). */
void books_print_statistics(const char *when);
/* Only the statistics of what is allocated now. */
void books_print_allocated(const char *when);
void books_print_snapshot(const char *when);

/* From now on, prints what an observer is told when memory runs out. */
void books_observe_out_of_memory(void);

/* Prints each event that the memory profiler gets during `work`. */
void books_profile(void (*work)(void));
/* The address in the last of them. */
CUdeviceptr books_last_profiled_address(void);

/* From now on each allocation gets a numbered context, where Python would give a stack. */
void books_record_history(void);
void books_print_history(void);
void books_print_context_of(CUdeviceptr address);
void books_annotate(CUdeviceptr address, const char *text);
void books_print_stream_of(CUdeviceptr address, CUstream expected);

#ifdef __cplusplus
}
#endif
