/* How the command ends. */
#pragma once

enum {
    STATUS_CLEAN = 0,
    STATUS_FOUND = 1,  /* a finding, or a problem that `doctor` or `inspect` saw */
    STATUS_TROUBLE = 2 /* the command could not do what was asked */
};
