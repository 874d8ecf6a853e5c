/* What a cubin says about itself. Each function takes any bytes. */
#pragma once

#include "interpose/shared/image/image.h"
#include "interpose/shared/image/span.h"

/* Checks that the cubin at the start of `bytes` is whole, and gives its size. */
enum image_status cubin_measure(struct span bytes, size_t *size);
struct image_target cubin_target(struct span cubin);
/* 0 when it does not say. */
unsigned cubin_toolkit(struct span cubin);
bool cubin_has_code(struct span cubin);
/* As image_parameters. */
int cubin_parameters(struct span cubin, const char *kernel, struct image_parameter *parameters, size_t most);
struct image_own_memory cubin_own_memory(struct span cubin);
