/* The attributes that a replay needs, as a launch record's flags: the cluster, and cooperation. */
#pragma once

#include <stdint.h>

#include "interpose/base/lock.h"
#include "shim/driver.h"

uint16_t attributes_flags(const CUlaunchAttribute *attributes, unsigned count);
uint16_t attributes_node_flags(CUgraphNode node) EXCLUDES(main_lock);
