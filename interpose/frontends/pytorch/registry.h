/* Each of PyTorch's error checks reads its registry of launches. That is made at the first check, and so is
 * destroyed before the globals whose destructors still call CUDA. Whether they then crash depends on the
 * state of malloc, which we disturb. */
#pragma once

#include "interpose/base/loader.h"

/* Keeps the registry from being destroyed. To make it sooner instead would call cuInit during the import. */
void registry_keep(const struct loaded_object *library) EXCLUDES(main_lock);
