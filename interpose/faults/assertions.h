/* The text of a kernel's failed assertion. No call returns it: a thread of the driver prints it, piece by
 * piece with vfprintf, before any call fails (driver 580). */
#pragma once

#include "interpose/base/lock.h"

/* Starts to copy what the driver prints on standard error. */
void assertions_listen(void) EXCLUDES(main_lock);
/* Puts the copy in the journal's trailer. Allocates nothing. */
void assertions_save(void) EXCLUDES(main_lock);
