/* This process's options, read from its environment when first asked for. */
#pragma once

#include "interpose/shared/options/options.h"

const struct options *settings(void);
