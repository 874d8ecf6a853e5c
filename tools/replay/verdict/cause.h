/* Describes why a launch left its buffer, and gives the one next step. */
#pragma once

#include "tools/replay/verdict/writer.h"

/* For an overrun without a bad index: the tile behind it, or why it is none. */
void cause_describe_tiles(const struct verdict_writer *writer);
void cause_describe_index(const struct verdict_writer *writer);
