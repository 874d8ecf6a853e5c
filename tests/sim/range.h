/* Sets of ranges that do not overlap, as balanced trees, and the address space that they describe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PAGE ((uint64_t)2 << 20)

/* The first member of whatever is kept in a set. */
struct range {
    uint64_t start, size;
};

/* False when it overlaps a member. An empty set is NULL. */
bool range_add(void **set, struct range *range);
void range_remove(void **set, struct range *range);
/* A member that overlaps these bytes, or NULL. */
void *range_find(void *const *set, uint64_t start, uint64_t size);

uint64_t range_round_up(uint64_t size, uint64_t unit);
/* Addresses that the host cannot touch and nothing else will get; 0 when there are none. */
uint64_t range_reserve(uint64_t size, uint64_t alignment, uint64_t hint);
/* Zeroed host memory that costs nothing until it is touched; NULL when there is none. */
uint8_t *range_back(uint64_t size);
/* Moves such memory into a file that another process can map. Gives its descriptor, or -1. */
int range_share(uint8_t *bytes, uint64_t size);
/* Puts such a file in the place of the memory. */
bool range_back_by_file(uint8_t *bytes, uint64_t size, int file);
/* Undoes range_reserve or range_back. */
void range_release(uint64_t start, uint64_t size);
