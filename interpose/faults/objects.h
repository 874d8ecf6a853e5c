/* What only the job's Python knows: the names and shapes of live tensors, and the source of compiled code.
 * Scripts find that out before an error is reported. They run on a thread of their own, since the reporting
 * one is in the middle of a driver call, and could wait for the GIL for ever. */
#pragma once

#include <stdint.h>

#include "interpose/base/lock.h"

/* Waits for the scripts, with a limit. Does nothing without a running Python, or with the GIL held. */
void objects_describe(void) BLOCKS;

/* A launcher may keep the GIL, as Inductor's does. For any other call its caller may hold a lock that a
 * thread with the GIL waits for, so there it stays held. The result is for objects_retake_gil. */
void *objects_release_gil(const char *call);
void objects_retake_gil(void *released) BLOCKS;

/* For the scripts. The first gives the id of the live buffer that holds the address, or 0, and its address
 * and size. The second adds to the journal's trailer. */
__attribute__((visibility("default"))) uint64_t cufence_buffer_at(uint64_t address, uint64_t bounds[2]);
__attribute__((visibility("default"))) void cufence_add_to_journal(const char *key, const char *text);
