#include "tools/readers/binaries/inventory.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/readers/binaries/wheel.h"
#include "tools/readers/mapping.h"
#include "tools/text/index.h"
#include "tools/text/text.h"

struct inventory {
    struct arena *arena;
    binary_list *binaries;
    struct index seen;
};

static void add_notable(struct inventory *inventory, struct binary binary)
{
    if (!binary_is_notable(&binary))
        return;
    binary.path = arena_copy(inventory->arena, binary.path);
    *LIST_ADD(inventory->arena, inventory->binaries) = binary;
}

/* Unless the user `named` it, a file in no known format is passed over, and so is a zip file that is no
 * wheel. */
static void read_file(struct inventory *inventory, const char *path, bool named)
{
    struct binary binary = {.path = path};
    struct span file = {0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    binary.error = descriptor < 0 ? strerror(errno) : mapping_open(descriptor, &file);
    if (descriptor >= 0)
        close(descriptor);
    if (span_starts_with(file, WHEEL_MAGIC) && (named || text_ends_with(path, ".whl")))
        binary.error = wheel_read(inventory->arena, file, true, path, inventory->binaries);
    else if (!binary.error && (named || binary_is_known(file)))
        binary_read(inventory->arena, file, true, &binary);
    mapping_close(file);
    add_notable(inventory, binary);
}

/* A library usually has several names through links, and is listed once. */
static bool is_new_file(struct inventory *inventory, const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && index_add_file(&inventory->seen, &status);
}

/* Links come last, so that a file is listed under its own name. */
static int compare_entries(const FTSENT **one, const FTSENT **other)
{
    int links = ((*one)->fts_info == FTS_SL) - ((*other)->fts_info == FTS_SL);
    return links ? links : strverscmp((*one)->fts_name, (*other)->fts_name);
}

static void read_folder(struct inventory *inventory, char *path)
{
    FTS *walk = fts_open((char *[]){path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_entries);
    if (!walk) {
        add_notable(inventory, (struct binary){.path = path, .error = strerror(errno)});
        return;
    }
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS)
            add_notable(inventory,
                        (struct binary){.path = entry->fts_path, .error = strerror(entry->fts_errno)});
        else if (is_new_file(inventory, entry->fts_path))
            read_file(inventory, entry->fts_path, false);
    }
    fts_close(walk);
    index_release(&inventory->seen);
}

void inventory_add(struct arena *arena, char *path, binary_list *binaries)
{
    struct inventory inventory = {.arena = arena, .binaries = binaries};
    struct stat status;
    size_t before = binaries->count;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        read_folder(&inventory, path);
    else
        read_file(&inventory, path, true);
    if (binaries->count == before)
        LIST_ADD(arena, binaries)->path = path;
}
