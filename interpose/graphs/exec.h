/* The record of an executable graph, for the files of this folder. */
#pragma once

#include "interpose/graphs/nodes.h"
#include "interpose/timeline/streams.h"

struct exec {
    CUgraphExec key;
    uint32_t id;
    struct nodes nodes;
    size_t last_set;   /* nodes are often set in order */
    struct fence last; /* its newest launch */
    uint64_t last_number;
    bool destroyed;
    struct exec *prev, *next;
    UT_hash_handle hh;
};

/* The oldest; follow `next` for the others. */
const struct exec *exec_all(void) REQUIRES(main_lock);
