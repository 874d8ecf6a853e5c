/* The fatbins in an ELF file for the CPU: a shared object, an executable or an object file. */
#pragma once

#include "interpose/shared/image/sections.h"
#include "tools/readers/binaries/collector.h"

bool host_read(struct collector *collector, const struct sections *sections);
