/* PyTorch's operators, as the native frames of a launch show them. */
#pragma once

#include "tools/model/finding.h"

/* The innermost one, such as "aten::index_select"; NULL if no frame shows one. */
const char *operators_innermost(struct arena *arena, const struct trace *trace);
/* Autograd's node, such as "IndexSelectBackward0"; NULL outside a backward pass. */
const char *operators_backward(struct arena *arena, const struct trace *trace);
/* Whether the trace goes through the operator that this node differentiates. */
bool operators_is_forward_of(struct arena *arena, const struct trace *trace, const char *backward);
