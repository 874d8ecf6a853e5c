#pragma once

#include "interpose/base/lock.h"

/* The code at this address has initialised the driver. If it is Dr.Jit's, we stand behind its pool. */
void drjit_driver_ready(const void *caller) EXCLUDES(main_lock);
