#include "interpose/stacks/suppressions.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "interpose/base/log.h"
#include "interpose/base/numbers.h"
#include "interpose/base/settings.h"
#include "interpose/journal/journal.h"
#include "interpose/shared/options/suppression.h"

/* A native place is a hash of this many innermost frames. In lines that version 0.1.0 printed the number
 * varies with the call and the compiler, so a hash of any number from the least on is accepted. */
enum {
    FRAMES_IN_PLACE = 52,
    LEAST_FRAMES_IN_PLACE = 44,
    MOST_FRAMES_LOST = 12, /* the old frames, and those of the CUDA runtime inside them */
    MOST_OLD_FRAMES = 8
};

static struct suppression *suppressions;
static size_t suppression_count;
static struct old_frames old_frames[MOST_OLD_FRAMES];
static _Atomic size_t old_frames_count;

void suppressions_start(void)
{
    static char *text; /* the suppressions point into it */
    const char *path = settings()->suppress;
    if (!*path)
        return;
    text = suppression_read_file(path);
    suppressions = text ? calloc(strlen(text) / 4 + 1, sizeof *suppressions) : NULL;
    if (!suppressions) {
        log_line("cannot read the suppression file %s: %s", path, strerror(errno));
        return;
    }
    lock_take(&main_lock);
    journal->suppressions = journal_string(text);
    lock_drop(&main_lock);
    char *rest = text;
    for (unsigned line = 1; rest; line++) {
        struct suppression suppression;
        enum suppression_line kind = suppression_parse(strsep(&rest, "\n"), &suppression);
        if (kind == SUPPRESSION_FOUND)
            suppressions[suppression_count++] = suppression;
        else if (kind == SUPPRESSION_WRONG)
            log_once("%s:%u is not \"KIND PLACE [pad=SIZE]\" (ignored)", path, line);
    }
}

void suppressions_add_old_frames(struct old_frames frames)
{
    lock_take(&main_lock);
    if (old_frames_count < MOST_OLD_FRAMES) {
        old_frames[old_frames_count] = frames;
        old_frames_count++;
    }
    lock_drop(&main_lock);
}

/* Returns whether the file names the place at all. */
static bool apply(struct site *site, const char *place)
{
    bool named = false;
    for (size_t i = 0; i < suppression_count; i++) {
        if (strcmp(suppressions[i].place, place) != 0)
            continue;
        named = true;
        if (suppression_pads(&suppressions[i])) {
            site->padded = true;
            site->padding = suppressions[i].padding;
        }
        site->never_quarantined |= suppression_spares_quarantine(&suppressions[i]);
    }
    return named;
}

/* The innermost line of the job's own code, or else the innermost of all. */
static void python_place(const struct frame_list *python, char *place)
{
    size_t own = 0;
    while (own < python->count && python->frames[own]->installed)
        own++;
    const struct stack_frame *frame = python->frames[own < python->count ? own : 0];
    snprintf(place, SUPPRESSIONS_PLACE_SIZE, "%.300s:%u", frame->file_name, frame->line);
}

static uint64_t add_frame(uint64_t hash, const char *file_name, uint64_t offset)
{
    return hash_bytes(hash + offset, file_name, strlen(file_name));
}

/* It is the same in every run, and after an upgrade of the driver or the system. */
static void native_place(uint64_t hash, const struct frame_list *native, size_t most, char *place)
{
    for (size_t i = 0; i < native->count && i < most; i++) {
        const struct stack_frame *frame = native->frames[i];
        if (*frame->file_name && !frame->installed)
            hash = add_frame(hash, frame->file_name, frame->offset);
    }
    snprintf(place, SUPPRESSIONS_PLACE_SIZE, "native:%08" PRIx32, (uint32_t)hash);
}

static bool apply_any_length(struct site *site, uint64_t hash, const struct frame_list *native, size_t least,
                             char *place)
{
    for (size_t frames = at_most(least, native->count); frames <= native->count; frames++) {
        char other[SUPPRESSIONS_PLACE_SIZE];
        native_place(hash, native, frames, other);
        if (apply(site, other)) {
            memcpy(place, other, sizeof other);
            return true;
        }
    }
    return false;
}

void suppressions_apply(struct site *site, const struct frame_list *python, const struct frame_list *native,
                        char place[SUPPRESSIONS_PLACE_SIZE])
{
    *place = '\0';
    if (python->count)
        python_place(python, place);
    else if (native->count)
        native_place(0, native, FRAMES_IN_PLACE, place);
    if (apply(site, place) || python->count || !suppression_count)
        return;
    bool named = apply_any_length(site, 0, native, LEAST_FRAMES_IN_PLACE, place);
    for (const struct old_frames *old = old_frames; !named && old < old_frames + old_frames_count; old++) {
        uint64_t hash = add_frame(0, old->file_name, old->offsets[0]);
        hash = old->offsets[1] ? add_frame(hash, old->file_name, old->offsets[1]) : hash;
        named = apply_any_length(site, hash, native, LEAST_FRAMES_IN_PLACE - MOST_FRAMES_LOST, place);
    }
}
