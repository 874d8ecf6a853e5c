/* The tree of stacks, the collection of sites, and their places. The frames are made up. */
#include <stdio.h>
#include <stdlib.h>

#include "interpose/buffers/records.h"
#include "interpose/journal/journal.h"
#include "interpose/stacks/site_table.h"
#include "interpose/stacks/suppressions.h"
#include "tests/support/process.h"
#include "tests/unit/core.h"
#include "tools/readers/journal/journal.h"

enum {
    FRAMES = 1000,
    DEPTH = 3,
    FAR_TOO_MANY = 5 * JOURNAL_MOST_SITES
};

static struct stack_frame *frames[FRAMES];
static struct arena arena;

static void make_frames(void)
{
    core_start();
    for (uint32_t i = 0; i < FRAMES; i++) {
        frames[i] = arena_alloc(&arena, sizeof *frames[i] + sizeof "job");
        frames[i]->offset = 0x1000 + 16 * i;
        frames[i]->id = i + 1;
        memcpy(frames[i]->file_name, "job", sizeof "job");
    }
}

/* Site n is line n % FRAMES of a model, called from test n / FRAMES, called from one runner. */
static struct site *add_site(uint32_t n) REQUIRES(main_lock)
{
    struct frame_list python = {DEPTH, {frames[n % FRAMES], frames[n / FRAMES], frames[0]}};
    return site_table_add(&(struct site){.key = n}, &python, &(struct frame_list){0}, "model.py:1",
                          ORIGIN_OWN);
}

/* Whether the command's reader finds site n under this id. It must never find another. */
static bool is_on_record(uint32_t id, uint32_t n) REQUIRES(main_lock)
{
    struct journal read;
    struct journal_site site;
    uint32_t ids[DEPTH + 1];
    ck_assert_ptr_null(journal_parse(&arena, journal, journal->size, &read));
    if (!journal_get_site(&read, id, &site))
        return false;
    ck_assert_uint_eq(journal_get_stack(&read, site.python, ids, DEPTH + 1), DEPTH);
    ck_assert(ids[0] == n % FRAMES + 1 && ids[1] == n / FRAMES + 1 && ids[2] == 1);
    return true;
}

START_TEST(stacks_share_their_callers)
{
    make_frames();
    lock_take(&main_lock);
    for (uint32_t n = 0; n < 2 * FRAMES; n++)
        ck_assert(is_on_record(add_site(n)->id, n));
    ck_assert_uint_eq(journal_count(SECTION_STACKS), 1 + 2 + 2 * FRAMES);
    lock_drop(&main_lock);
}
END_TEST

START_TEST(a_full_journal_keeps_the_sites_that_are_new_or_referred_to)
{
    make_frames();
    lock_take(&main_lock);
    uint32_t forgotten = add_site(0)->id, retained = add_site(1)->id, released = add_site(2)->id,
             of_buffer = add_site(3)->id, in_use = add_site(4)->id, newest = 0;
    sites_retain(retained);
    sites_retain(released);
    sites_release(released);
    records_open(&(struct buffer){.record.site = of_buffer});
    for (uint32_t n = 5; n <= FAR_TOO_MANY; n++) {
        newest = add_site(n)->id;
        if (n % FRAMES == 0)
            ck_assert(site_table_find(4) && is_on_record(newest, n));
    }
    ck_assert(is_on_record(newest, FAR_TOO_MANY));
    ck_assert(is_on_record(retained, 1) && is_on_record(of_buffer, 3) && is_on_record(in_use, 4));
    ck_assert(!is_on_record(forgotten, 0) && !is_on_record(released, 2) && !sites_place(forgotten));
    ck_assert_uint_eq(journal_count(SECTION_NOTES), 0);
    lock_drop(&main_lock);
}
END_TEST

START_TEST(a_remembered_site_is_not_trusted_after_a_collection)
{
    make_frames();
    uint64_t era = site_table_era();
    struct site *site = LOCKED(add_site(0));
    for (uint32_t n = 1; site_table_era() == era; n++) {
        ck_assert(n > 2 || site_table_see(site, era));
        LOCKED(add_site(n));
    }
    ck_assert(!site_table_see(site, era));
}
END_TEST

START_TEST(with_every_site_in_use_a_new_one_still_has_its_suppression)
{
    make_frames();
    lock_take(&main_lock);
    for (uint32_t n = 0; n < JOURNAL_MOST_SITES; n++)
        sites_retain(add_site(n)->id);
    struct frame_list python = {1, {frames[0]}};
    const struct site *site = site_table_add(&(struct site){.key = UINT64_MAX, .padded = true}, &python,
                                             &(struct frame_list){0}, "job:0", ORIGIN_OWN);
    ck_assert(site->id == JOURNAL_UNRECORDED_SITE && !is_on_record(site->id, 0));
    ck_assert(site->padded && site_table_find(UINT64_MAX) == site);
    ck_assert_contains(journal_text(*(uint32_t *)journal_record(SECTION_NOTES, 1)),
                       "no room for more stacks");
    lock_drop(&main_lock);
}
END_TEST

/* The places are those that version 0.1.0 gives for the first `hashed` of these frames. */
static const struct {
    size_t depth, hashed;
    const char *place;
    bool matches;
} places[] = {
    {5, 5, "native:68d47e39", true},   {60, 52, "native:0898333b", true}, {60, 51, "native:2fd5c981", true},
    {60, 48, "native:ad50ee6a", true}, {60, 5, "native:68d47e39", false},
};

START_TEST(a_released_native_place_still_matches)
{
    char line[64], place[SUPPRESSIONS_PLACE_SIZE];
    struct site site = {0};
    struct frame_list native = {places[_i].depth, {0}};
    snprintf(line, sizeof line, "out-of-bounds %s\n", places[_i].place);
    setenv("CUFENCE_SUPPRESS", process_write("known", line, strlen(line)), true);
    make_frames();
    suppressions_start();
    for (size_t i = 0; i < native.count; i++)
        native.frames[i] = frames[i];
    suppressions_apply(&site, &(struct frame_list){0}, &native, place);
    ck_assert_msg(site.padded == places[_i].matches, "a place of %zu frames", places[_i].hashed);
    ck_assert_int_eq(strcmp(place, places[_i].place) == 0, places[_i].matches);
}
END_TEST

void suite_fill(TCase *tests)
{
    tcase_add_test(tests, stacks_share_their_callers);
    tcase_add_test(tests, a_full_journal_keeps_the_sites_that_are_new_or_referred_to);
    tcase_add_test(tests, a_remembered_site_is_not_trusted_after_a_collection);
    tcase_add_test(tests, with_every_site_in_use_a_new_one_still_has_its_suppression);
    tcase_add_loop_test(tests, a_released_native_place_still_matches, 0, COUNT(places));
}
