/* The fatbins in an ELF file for the CPU: a shared object, an executable or an object file. */
#pragma once

#include "interpose/shared/image/sections.h"
#include "tools/readers/binaries/census.h"

bool host_read(struct census *census, const struct sections *sections);
