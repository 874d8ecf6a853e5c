/* Describes a confirmed overrun: its reach, its effect on results, and its cause. */
#pragma once

#include "tools/replay/launch/candidate.h"
#include "tools/replay/verdict/writer.h"

void overrun_describe(const struct verdict_writer *writer, const struct replay_candidate *candidate);
