/* What launchers, containers and loggers put before a line, and what that says about who wrote it. Formats do
 * not depend on it: they find their message anywhere in a line. */
#pragma once

#include "tools/model/finding.h"

/* The process that wrote a line, as far as its prefixes tell. */
struct origin {
    struct maybe rank, pid;
    char host[64];
    bool warning; /* the logger's level is below an error's */
    bool error;   /* it is an error's or above */
};

/* Gives the line after its prefixes, with its own indentation. */
const char *prefix_strip(const char *line, struct origin *origin);
/* Takes a rank or a process id from the fields of a JSON record. */
void prefix_from_json(const char *record, struct origin *origin);
/* The rank in a name such as rank3.log or workerlog.3. */
struct maybe prefix_rank_of_file(const char *path);
