/* A site's place, which is what a suppression calls it, and what the suppression file says about that place.
 */
#pragma once

#include "interpose/stacks/sites.h"

enum {
    SUPPRESSIONS_PLACE_SIZE = 320
};

/* Reads the file, and copies it into the journal for reports. */
void suppressions_start(void) EXCLUDES(main_lock);
/* Frames that were innermost on some native stacks under an earlier version, and no longer are. */
struct old_frames {
    const char *file_name;
    uint64_t offsets[2]; /* the second may be 0, for none */
};
void suppressions_add_old_frames(struct old_frames frames) EXCLUDES(main_lock);
/* Gives the place of a site with these stacks, and sets what the file asks for there. */
void suppressions_apply(struct site *site, const struct frame_list *python, const struct frame_list *native,
                        char place[SUPPRESSIONS_PLACE_SIZE]);
