/* This process's options, read from its environment when first asked for. */
#pragma once

#include "interpose/shared/options/options.h"

const struct options *settings(void);
/* Whether the driver has been asked to log each call that fails. */
bool settings_driver_logs(void);
/* Whether CUDA_LAUNCH_BLOCKING is on. */
bool settings_launches_block(void);
