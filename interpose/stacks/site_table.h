/* The sites that are known, in memory and in the journal, and their collection. */
#pragma once

#include "interpose/stacks/sites.h"

struct site *site_table_find(uint64_t key) REQUIRES(main_lock);
/* `facts` gives the key and what the library decides by. NULL for want of memory. */
struct site *site_table_add(const struct site *facts, const struct frame_list *python,
                            const struct frame_list *native, const char *place, uint32_t origin)
    REQUIRES(main_lock);

/* How many collections there have been. A pointer to a site may be remembered together with this. */
uint64_t site_table_era(void);
/* For such a pointer: false if the era has ended, and else notes that the site has been seen. */
bool site_table_see(struct site *site, uint64_t era) EXCLUDES(main_lock);
