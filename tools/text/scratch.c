#include "tools/text/scratch.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

const char *scratch_parent(void)
{
    const char *parent = getenv("TMPDIR");
    return parent && *parent ? parent : P_tmpdir;
}

const char *scratch_make(struct arena *arena)
{
    return mkdtemp(arena_printf(arena, "%s/cufence-XXXXXX", scratch_parent()));
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void scratch_remove(const char *folder)
{
    nftw(folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}
