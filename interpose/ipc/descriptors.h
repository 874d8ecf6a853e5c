/* The descriptor server gives file descriptors to other processes of the same user, over a local socket that
 * has no file. */
#pragma once

#include <stdint.h>

#include "interpose/base/lock.h"

struct descriptor_request {
    uint64_t words[2];
};

/* Starts the thread that answers, the first time, and returns the number under which others reach it; 0 on
 * failure. `serve` gives a new descriptor, or -1. */
uint64_t descriptors_open(int (*serve)(struct descriptor_request request)) EXCLUDES(main_lock);
/* A descriptor, or -1. */
int descriptors_fetch(uint64_t server_id, struct descriptor_request request);
