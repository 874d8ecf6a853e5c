/* The text of a kernel's failed assertion. No call returns it: a thread of the driver prints it, piece by
 * piece with vfprintf, most often before any call fails, but sometimes not at all (driver 580). */
#pragma once

#include "interpose/base/lock.h"

/* Starts to copy what the driver prints on standard error. */
void assertions_listen(void) EXCLUDES(main_lock);
/* After CUDA_ERROR_ASSERT, waits a moment for the first line. */
void assertions_await(void) BLOCKS;
/* Puts the copy in the journal's trailer. Allocates nothing. */
void assertions_save(void) EXCLUDES(main_lock);
