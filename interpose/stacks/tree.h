/* Stacks in the journal, each written once. None of this is locked. */
#pragma once

#include <stdbool.h>

#include "interpose/shared/hash.h"
#include "interpose/stacks/python.h"

enum {
    STACK_IN_PYTORCH_ALLOCATOR = 1,
    STACK_IN_VENDOR_LIBRARY = 2
};

struct stack {
    uint64_t key;
    uint32_t id;
    uint32_t name;  /* string: its place, for suppressions */
    unsigned marks; /* STACK_IN_* */
    UT_hash_handle hh;
};

/* NULL for an empty stack, or when the journal is full. */
const struct stack *interned_python(const struct python_stack *stack);
const struct stack *interned_native(uint64_t key, void *const *addresses, size_t count);
