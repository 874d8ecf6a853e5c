/* Which element of the saved inputs is named as a bad index. Buffer 0 is a table of 1,000 rows of 16 bytes.
 */
#include <sys/param.h>

#include "tests/confirm/modelled.h"
#include "tests/support/suite.h"
#include "tools/replay/executor/edit.h"

enum {
    ROWS = 1000,
    ROW = 16,
    IDS = 5000,
    IGNORED = 1500
};

static struct edit type; /* only its width and sign */

static int64_t id(const struct modelled_run *run, uint64_t position)
{
    return edit_read(&type, run->saved, position);
}

static void gather(struct modelled_run *run)
{
    for (uint64_t i = 0; i < IDS; i++)
        modelled_touch(run, id(run, i) * ROW, id(run, i) == -1 || id(run, i) == IGNORED ? 0 : ROW);
}

static void gather_off_by_one(struct modelled_run *run)
{
    for (uint64_t i = 0; i < IDS; i++)
        modelled_touch(run, id(run, i) * ROW, id(run, i) >= 0 && id(run, i) <= ROWS ? ROW : 0);
}

static void gather_unless_large(struct modelled_run *run)
{
    for (uint64_t i = 0; i < IDS; i++)
        modelled_touch(run, id(run, i) * ROW, id(run, i) < ROWS ? ROW : 0);
}

/* The later ids index the second half of the table. */
static void gather_in_halves(struct modelled_run *run)
{
    for (uint64_t i = 0; i < IDS; i++)
        modelled_touch(run, (id(run, i) + (i < IDS / 2 ? 0 : ROWS / 2)) * ROW, id(run, i) < 0 ? 0 : ROW);
}

/* Element 17 is a length, read in unmasked tiles of 256 rows. */
static void tiles_of_length(struct modelled_run *run)
{
    modelled_touch(run, 0, roundup(id(run, 17), 256) * ROW);
}

/* Element 17 only switches on an access that has nothing to do with its value. */
static void switched(struct modelled_run *run)
{
    modelled_touch(run, id(run, 17) ? 1003 * ROW : 0, ROW);
}

static void switched_far(struct modelled_run *run)
{
    modelled_touch(run, id(run, 17) > 2 ? INT64_C(1) << 40 : 0, ROW);
}

static const struct example {
    void (*run)(struct modelled_run *run);
    const char *dtype;
    uint32_t width;
    int64_t values[3][2]; /* position and value; the other ids are valid, and every tenth is -1 */
    const char *words;    /* NULL if no index may be named */
    size_t most_faults;
} examples[] = {
    {gather,
     "int64",
     8,
     {{17, 1003}},
     "Element 17 of `ids` (argument 1) is 1,003; 0 to 999 stay inside the buffer.\nEffect",
     8},
    {gather, "int32", 4, {{17, 1000}}, "Element 17 of `ids` (argument 1) is 1,000; 0 to 999 stay", 8},
    {gather, "int16", 2, {{17, 1003}}, "is 1,003; 0 to 999 stay", 8},
    {gather,
     NULL,
     8,
     {{17, 1003}},
     "Element 17 of `ids` (argument 1), taken as int64, is 1,003; 0 to 999",
     8},
    {gather,
     NULL,
     4,
     {{18, 1003}, {19, 0}},
     "Element 18 of `ids` (argument 1), taken as int32, is 1,003; 0 to 999",
     8},
    {gather,
     "int32",
     4,
     {{3, IGNORED}, {4321, 1003}, {5, IGNORED}},
     "Element 4,321 of `ids` (argument 1) is 1,003; 0 to 999 stay inside the buffer.\nEffect",
     11},
    {gather,
     "int32",
     4,
     {{5, 1001}, {17, 1003}, {18, 1003}},
     "Element 17 of `ids` (argument 1) is 1,003; 0 to 999 stay inside the buffer.\n- 2 more elements are "
     "outside",
     8},
    {gather_off_by_one, "int32", 4, {{17, 1000}}, "is 1,000; 0 to 999 stay", 8},
    {gather_in_halves,
     "int32",
     4,
     {{5, 900}, {4321, 503}},
     "Element 4,321 of `ids` (argument 1) is 503; 0 to 499 stay",
     13},
    {gather, "int32", 4, {{17, -7}}, "Element 17 of `ids` (argument 1) is -7; -1 to 999 stay", 11},
    {gather_unless_large, "int32", 4, {{17, -7}}, "is -7; values from 0 up stay", 9},
    {gather,
     "int64",
     8,
     {{17, INT64_C(1) << 40}},
     "Element 17 of `ids` (argument 1) is 1,099,511,627,776; 0 to 999 stay inside argument 0.",
     8},
    {gather, "int32", 4, {{17, INT32_MIN}}, "is -2,147,483,648; -1 to 999 stay", 14},
    {gather, "float32", 4, {{17, 1003}}, NULL, 8},
    {tiles_of_length, "int32", 4, {{17, 1000}}, NULL, 10},
    {tiles_of_length, "int32", 4, {{17, 769}}, NULL, 12},
    {tiles_of_length, "int32", 4, {{17, 1024}}, NULL, 10},
    {switched, "int32", 4, {{17, 1}}, NULL, 12},
    {switched_far, "int32", 4, {{17, 5}}, NULL, 8},
};

static void check_example(const struct example *example, bool writes)
{
    static unsigned char saved[IDS * sizeof(int64_t)];
    type.width = example->width;
    for (size_t i = 0; i < IDS; i++)
        memcpy(saved + i * type.width, &(int64_t){i % 10 ? (int64_t)i % 499 : -1}, type.width);
    for (size_t i = 0; i < 3 && example->values[i][0]; i++)
        memcpy(saved + example->values[i][0] * type.width, &example->values[i][1], type.width);
    struct modelled_outcome outcome = modelled_confirm(&(struct modelled_kernel){
        example->run, .size = ROWS * ROW, .width = ROW, .writes = writes, .saved = saved,
        .saved_size = IDS * type.width, .saved_dtype = example->dtype});
    ck_assert_uint_le(outcome.faults, example->most_faults);
    ck_assert_int_eq(finding_find_detail(&outcome.finding, "index_value") != NULL, example->words != NULL);
    if (!example->words)
        return;
    ck_assert_int_eq(outcome.finding.certainty, CERTAINTY_CONFIRMED);
    ck_assert_contains(outcome.prose, example->words);
    ck_assert_contains(outcome.prose, "Next: correct the code that fills `ids`");
    ck_assert_lacks(outcome.prose, "bytes");
}

START_TEST(a_read)
{
    check_example(&examples[_i], false);
}

START_TEST(a_write)
{
    check_example(&examples[_i], true);
}

START_TEST(an_edit_keeps_to_its_range_and_its_type)
{
    uint8_t bytes[] = {1, 200, 255, 200, 7};
    struct edit edit = {1, true, .low = 2, .high = 254, .spared = 13, .spared_end = 14};
    ck_assert(edit_apply(&edit, bytes, 10, sizeof bytes));
    ck_assert_mem_eq(bytes, ((uint8_t[]){1, 0, 255, 200, 0}), sizeof bytes);
    ck_assert_int_eq(edit_extreme(&edit, false), 255);
    edit.is_unsigned = false;
    ck_assert_int_eq(edit_read(&edit, bytes, 2), -1);
    ck_assert_int_eq(edit_extreme(&edit, true), -128);
    ck_assert(!edit_apply(&edit, bytes, 0, sizeof bytes));
}

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, a_read, 0, sizeof examples / sizeof *examples);
    tcase_add_loop_test(tests, a_write, 0, sizeof examples / sizeof *examples);
    tcase_add_test(tests, an_edit_keeps_to_its_range_and_its_type);
}
