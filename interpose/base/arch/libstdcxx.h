/* The layouts of the few libstdc++ types that we pass to or take from C++ code, on x86-64.
 *
 * A type with a destructor is passed by a pointer to the caller's copy, which the caller then destroys. It is
 * returned through a hidden first argument, which comes before `this` and is also the result. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum std_function_operation {
    STD_FUNCTION_TYPE,
    STD_FUNCTION_TARGET,
    STD_FUNCTION_COPY,
    STD_FUNCTION_DESTROY
};

/* std::function<bool(T)>. It may be moved as bytes. */
struct std_predicate {
    void *storage[2];
    bool (*manage)(struct std_predicate *to, const struct std_predicate *from,
                   enum std_function_operation what);
    bool (*call)(const struct std_predicate *self, void *argument); /* a pointer to the T */
};

#define STD_VECTOR(type)                    \
    struct {                                \
        type *begin, *end, *end_of_storage; \
    }

struct std_shared_ptr {
    void *object, *counts;
};

struct std_set_node {
    struct std_set_node *next;
    uint64_t value;
};

/* std::unordered_set<void *>. All nodes are in one list, and a bucket points to the link before its first. */
struct std_set {
    struct std_set_node ***buckets;
    size_t bucket_count;
    struct std_set_node *first;
    size_t count;
    float most_load;
    size_t next_resize;
    struct std_set_node **single_bucket;
};

/* std::string(const char *, size_t, const std::allocator<char> &), in the present ABI and in the old one. */
typedef void std_string_constructor(void *string, const char *text, size_t size, const void *allocator);
#define STD_STRING_CONSTRUCTOR "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEC1EPKcmRKS3_"
#define STD_OLD_STRING_CONSTRUCTOR "_ZNSsC1EPKcmRKSaIcE"
