/* The arithmetic of shapes, and the search for a reach against a made-up kernel. */

#include "tests/support/suite.h"
#include "tools/replay/experiment/fitting.h"

static struct arena arena;

static struct launch launch_of(uint64_t address, uint64_t size, uint64_t origin, const uint32_t numbers[4])
{
    static unsigned char parameters[24];
    struct launch launch = {"kernel", .grid = {1, 1, 1}, .block = {32, 1, 1}, .parameters = parameters,
                            .parameter_size = sizeof parameters};
    *LIST_ADD(&arena, &launch.buffers) = (struct launch_buffer){address, .size = size};
    memcpy(parameters, &(uint64_t){address + origin}, 8);
    memcpy(parameters + 8, numbers, 16);
    return launch;
}

static const char *text_of(tile_shape_list shapes)
{
    const char *text = "";
    LIST_EACH (shape, &shapes) {
        struct tile_shape shown = shape_restate(*shape);
        text = arena_printf(&arena, "%s%s%s%s", text, *text ? ", " : "", shape_tile_text(&arena, &shown),
                            shown.element ? arena_printf(&arena, "/%u", shown.element) : "");
    }
    return text;
}

static const struct {
    uint64_t size, origin, reach;
    uint32_t step, numbers[4];
    const char *dtype;
    const char *shapes; /* tile/element */
} fits[] = {
    {33408, 0, 384, 4, {8352}, NULL, "768/4, 384/4, 256/4, 192/4, 128/4"},
    {33408, 0, 384, 16, {16704}, NULL, "1536/2, 768/2, 512/2, 384/2, 256/2"},
    {6144, 0, 2048, 16, {0}, NULL, "8,192 bytes, 4,096 bytes"},
    {6144, 0, 2048, 8, {0}, NULL, "8,192 bytes, 4,096 bytes"},
    {6144, 0, 2048, 8, {0}, "float16", "4096/2, 2048/2"},
    {6146, 0, 2046, 8, {0}, NULL, "8,192 bytes, 4,096 bytes, 2,048 bytes"},
    /* An argument that counts bytes or vectors, and two that count in different units. */
    {6144, 0, 2048, 8, {6144}, NULL, "8,192 bytes, 4,096 bytes"},
    {6144, 0, 2048, 1, {6144}, NULL, "8192/1, 4096/1"},
    {6144, 0, 2048, 16, {384}, NULL, "8,192 bytes, 4,096 bytes"},
    {6144, 0, 2048, 16, {384}, "float16", "4096/2, 2048/2"},
    {6144, 0, 2048, 16, {6144}, "float32", "2048/4, 1024/4"},
    {6144, 0, 2048, 8, {768, 3072}, "float16", "4096/2, 2048/2"},
    /* A 2 among the arguments makes no matrix. */
    {33408, 0, 384, 4, {8352, 2}, NULL, "768/4, 384/4, 256/4, 192/4, 128/4"},
    {4400, 400, 96, 4, {1000}, NULL, "1024/4, 512/4, 256/4, 128/4, 64/4, 32/4"},
    {100 * 70 * 2, 0, 28 * 70 * 2, 2, {100, 70}, NULL, "128 rows/2, 64 rows/2, 32 rows/2"},
    {(99 * 75 + 70) * 4, 0, 26 * 4, 4, {100, 70, 75}, NULL, "96 columns/4, 48 columns/4, 32 columns/4"},
    {512, 0, 4, 4, {128}, NULL, ""},
    {33408, 0, 388, 4, {8352}, NULL, ""},
};

START_TEST(shapes_that_fit)
{
    struct launch launch = launch_of(0x7f0000000000, fits[_i].size, fits[_i].origin, fits[_i].numbers);
    launch.buffers.items->known.dtype = fits[_i].dtype;
    tile_shape_list shapes =
        fitting_find(&arena, &launch, 0, &(struct reach){.most = fits[_i].reach, .step = fits[_i].step})
            .shapes;
    ck_assert_str_eq(text_of(shapes), fits[_i].shapes);
    LIST_EACH (shape, &shapes)
        ck_assert_uint_eq(shape_extent(shape), fits[_i].size + fits[_i].reach);
}

START_TEST(the_name_and_the_grid_suggest_unusual_tiles)
{
    struct launch launch = launch_of(0x7f0000000000, 4000, 0, (uint32_t[4]){1000});
    struct reach reach = {.most = 320, .step = 4};
    ck_assert_str_eq(text_of(fitting_find(&arena, &launch, 0, &reach).shapes), "");
    launch.grid[1] = 3;
    ck_assert_str_eq(text_of(fitting_find(&arena, &launch, 0, &reach).shapes), "360/4");
    launch.symbol = "gemm_tilesize120x64x32_stage3";
    ck_assert_str_eq(text_of(fitting_find(&arena, &launch, 0, &reach).shapes), "120/4, 360/4");
}

START_TEST(sizes_of_what_was_touched_point_to_a_short_buffer)
{
    struct launch launch = launch_of(0x7f0000000000, 500 * 512 * 2, 0, (uint32_t[4]){2, 64, 256, 512});
    struct reach reach = {.most = 12 * 512 * 2, .step = 16};
    struct shape_fits found = fitting_find(&arena, &launch, 0, &reach);
    ck_assert_uint_eq(found.shapes.count, 0);
    ck_assert_str_eq(shape_data_text(&arena, &found.claimed), "512 rows of 512 elements of 2 bytes");

    launch = launch_of(0x7f0000000000, 500 * 512 * 2, 0, (uint32_t[4]){500, 512});
    found = fitting_find(&arena, &launch, 0, &reach);
    ck_assert_uint_eq(found.claimed.unit, 0);
    ck_assert_contains(text_of(found.shapes), "64 rows/2");
}

static struct {
    struct launch launch;
    int64_t reach;
    uint32_t width;
    double seconds;
    unsigned faults;
} kernel;

static struct trial_result made_up_kernel(const struct trial *trial)
{
    bool aligned =
        reach_align(kernel.launch.buffers.items, trial->side, trial->margin, kernel.width) == trial->margin;
    enum trial_status status = !aligned                       ? TRIAL_MISALIGNED
                               : trial->margin < kernel.reach ? TRIAL_UNMAPPED
                                                              : TRIAL_CLEAN;
    kernel.faults += status != TRIAL_CLEAN;
    return (struct trial_result){status, .seconds = kernel.seconds};
}

static struct reach measure(uint32_t width, int64_t reach, enum side side, double seconds,
                            unsigned *trial_count)
{
    struct trials trials = {&kernel.launch, .model = made_up_kernel};
    struct reach found = {0};
    kernel.launch = launch_of(0x7f0000000000 - 1001 * width, 999 * width, 0, (uint32_t[4]){0});
    kernel.reach = reach;
    kernel.width = width;
    kernel.seconds = seconds;
    kernel.faults = 0;
    reach_measure(&trials, 0, side, &found);
    *trial_count = trials.count;
    return found;
}

START_TEST(every_reach_is_found_exactly)
{
    uint32_t width = 1U << _i;
    unsigned trials;
    for (int64_t count = 0; count * width < TRIAL_PAGE; count += 1 + count / 7)
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            struct reach found = measure(width, count * width, side, count % 2 ? 1e-5 : 1, &trials);
            ck_assert_uint_eq(found.most, count * width);
            if (count) {
                ck_assert_uint_eq(found.least, found.most - width + 1);
                ck_assert_uint_eq(found.step, width);
            }
        }
}

START_TEST(quick_trials_save_faults_and_slow_ones_are_few)
{
    unsigned trials;
    measure(4, 384, SIDE_END, 1e-5, &trials);
    ck_assert_uint_le(kernel.faults, 3);
    measure(4, 384, SIDE_END, 1, &trials);
    ck_assert_uint_le(trials, 25);
}

START_TEST(clusters_survive_the_journal)
{
    uint16_t flags = journal_cluster_flags(16, 2, 1) | LAUNCH_COOPERATIVE | LAUNCH_NODE;
    ck_assert_uint_eq(journal_cluster_edge(flags, 0), 16);
    ck_assert_uint_eq(journal_cluster_edge(flags, 1), 2);
    ck_assert_uint_eq(journal_cluster_edge(flags, 2), 1);
    ck_assert_uint_eq(journal_cluster_flags(0, 0, 0), 0);
    ck_assert_uint_eq(journal_cluster_flags(17, 1, 1), 0);
}

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, shapes_that_fit, 0, sizeof fits / sizeof *fits);
    tcase_add_test(tests, the_name_and_the_grid_suggest_unusual_tiles);
    tcase_add_test(tests, sizes_of_what_was_touched_point_to_a_short_buffer);
    tcase_add_loop_test(tests, every_reach_is_found_exactly, 0, 7);
    tcase_add_test(tests, quick_trials_save_faults_and_slow_ones_are_few);
    tcase_add_test(tests, clusters_survive_the_journal);
}
