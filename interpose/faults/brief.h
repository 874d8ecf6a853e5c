/* The few lines that the library prints itself when the cufence command cannot run. */
#pragma once

#include "interpose/shared/journal/format.h"

void brief_log(const struct journal_evidence *evidence);
