/* The serial numbers of Python's code objects, from 3.12 on. Each object of a stack lies in another page, and
 * reading them all in every hook cost vLLM nearly 3% of its step. So each thread remembers the number that it
 * last read for a frame, until any code object dies. */
#pragma once

#include <stdint.h>

/* Asks the interpreter to tell us of those deaths, which it begins to do once its main thread runs. Until
 * then nothing is remembered. Needs no GIL. */
void serials_watch(void);
/* What the calling thread remembers. It is good for one walk of its own frames. */
struct serials *serials_of_thread(void);
/* That of the frame's code object; 0 if it has none. */
uint64_t serials_find(struct serials *serials, uintptr_t code, uintptr_t frame);
