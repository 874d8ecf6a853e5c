/* Element types, named as NumPy and PyTorch name them: "float32", "bfloat16", "float8_e4m3fn". */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* In bytes; 0 for NULL, or a name that is not known. */
uint32_t dtype_size(const char *dtype);
/* False for NULL. */
bool dtype_is_integer(const char *dtype);
/* From a type as a demangled name or debug information has it, without `const`; NULL if it is no number. */
const char *dtype_from_cpp(const char *type, size_t length);
/* From a type in Triton's IR. That has no signs, so integers come out signed. */
const char *dtype_from_triton(const char *type, size_t length);
