/* Which tile is confirmed, in which unit, and at what cost in faults. */
#include <sys/param.h>

#include "tests/confirm/modelled.h"
#include "tests/support/suite.h"

static void one_tile_for_each_block(struct modelled_run *run)
{
    modelled_touch(run, 0, run->grid[0] * INT64_C(1024));
}

/* The persistent kernels have tiles of 128 floats, and the numbers: size, tile count. */
static void persistent(struct modelled_run *run)
{
    modelled_touch(run, 0, run->numbers[1] * INT64_C(512));
}

/* Its count is of 256 rows by four columns of tiles. */
static void persistent_in_wider_tiles(struct modelled_run *run)
{
    modelled_touch(run, 0, howmany(run->numbers[1], 4) * INT64_C(1024));
}

static void masked(struct modelled_run *run)
{
    modelled_touch(run, 0, INT64_C(4) * MIN(run->numbers[0], run->numbers[1] * 128));
}

static void stray_in_first_tile(struct modelled_run *run)
{
    masked(run);
    modelled_touch(run, 8447 * 4, 4);
}

static void stray_in_last_tile(struct modelled_run *run)
{
    masked(run);
    modelled_touch(run, 8447 * 4, run->numbers[1] >= 66 ? 4 : 0);
}

static void fixed_offset(struct modelled_run *run)
{
    masked(run);
    modelled_touch(run, run->end, 384);
}

/* The offset is masked by the tile count, so it shows only where the last tile has room for it. */
static void fixed_offset_inside_tiles(struct modelled_run *run)
{
    modelled_touch(run, 0, INT64_C(4) * MIN(run->numbers[0] + 96, run->numbers[1] * 128));
}

enum {
    GEMM_M = 1,
    GEMM_TILES = 131
};

/* Four tiles along N come before the next along M, and a cluster's two blocks lie along M. */
static void gemm(struct modelled_run *run)
{
    if (run->numbers[GEMM_TILES] % 2 || run->numbers[GEMM_M + 1] != 512 || run->numbers[GEMM_M + 2] != 256)
        ck_abort_msg("a real GEMM might hang with these parameters");
    modelled_touch(run, 0, howmany(run->numbers[GEMM_TILES], 8) * INT64_C(1024));
}

/* The mode and the problem; the sizes, strides and boxes of three TMA descriptors; the number of SMs; and the
 * scheduler's dividers, tile count and shapes. */
#define GEMM_NUMBERS                                                                                       \
    {                                                                                                      \
        0, 8352, 512, 256, 1, [16] = 0x4010, 16, 0, 0, 0, 255, 8351, 0, 0, 0, 0x7f000000, 63,              \
                              1024, [48] = 0x4010, 16, 0, 0, 0, 255, 511, 0, 0, 0, 0x7f000000, 127,        \
                              2048, [80] = 0x4390, 128, 0, 0, 0, 511, 8351, 0, 0, 0, 0x1f000000, 32,       \
                              4096, [120] = 132, 1, 2, 1, 264, 0x3e0f83e1, 0xf83e0f83, 8, 4, 2, 0, 264, 0, \
                              0, 1, 33, 4, 1, 2, 1                                                         \
    }
#define GEMM_NAME                                                                                     \
    "gemm<cute::tuple<cute::C<2>, cute::C<1>, cute::C<1> >, cute::tuple<cute::C<128>, cute::C<128>, " \
    "cute::C<128> > >"
#define SCALES .size = 33408, .width = 4
#define PLAN SCALES, .grid = {2, 5}, .numbers = {8352, 66, 2}
#define TILES_OF_128 "Confirmed: an unmasked last tile. 8,352 elements of 4 bytes in tiles of 128.\n"

static const struct {
    struct modelled_kernel kernel;
    const char *words, *mask;
    uint32_t first_tile, tile_bytes, most_faults;
} tiled[] = {
    {{one_tile_for_each_block, .dtype = "int8", .size = 3008, .width = 8, .grid = {3}},
     "last tile. 3,008 elements of 1 byte in tiles of 1024.",
     "index < 3,008,",
     1024,
     1024,
     8},
    {{one_tile_for_each_block, .dtype = "float16", .size = 10000, .width = 8, .grid = {10}},
     "last tile. 5,000 elements of 2 bytes in tiles of 512.",
     "index < 5,000,",
     512,
     1024,
     8},
    {{one_tile_for_each_block, .size = 10000, .width = 8, .grid = {10}, .numbers = {5000}},
     "last tile. 5,000 elements of 2 bytes in tiles of 512.",
     "index < 5,000,",
     512,
     1024,
     8},
    {{one_tile_for_each_block, .size = 3008, .width = 8, .grid = {3}},
     "last tile. 3,008 bytes in tiles of 1,024 bytes.",
     "byte offset < 3,008,",
     0,
     1024,
     8},
    {{one_tile_for_each_block, .size = 10000, .width = 8, .grid = {10}, .numbers = {5000, 1250}},
     "last tile. 10,000 bytes in tiles of 1,024 bytes.",
     "byte offset < 10,000,",
     0,
     1024,
     10},
    {{one_tile_for_each_block, .dtype = "float16", .size = 10000, .width = 8, .grid = {10},
      .numbers = {2, 2500}},
     "last tile. 5,000 elements of 2 bytes in tiles of 512.",
     "index < 5,000,",
     512,
     1024,
     8},
    {{persistent, PLAN}, TILES_OF_128, "index < 8,352,", 128, 512, 6},
    {{persistent, PLAN, .writes = true}, TILES_OF_128, "index < 8,352,", 128, 512, 0},
    /* Its 33 blocks would fit tiles of 256. */
    {{persistent, SCALES, .grid = {33}, .numbers = {8352, 66}}, TILES_OF_128, "index < 8,352,", 128, 512, 6},
    {{persistent_in_wider_tiles, SCALES, .grid = {7}, .numbers = {8352, 132}},
     "in tiles of 256.",
     "index < 8,352,",
     256,
     1024,
     8},
    {{gemm, GEMM_NAME, "float32", SCALES, .grid = {2, 66}, .cluster = 2, .numbers = GEMM_NUMBERS},
     TILES_OF_128,
     "index < 8,352,",
     128,
     512,
     7},
    {{gemm, GEMM_NAME, SCALES, .grid = {2, 57}, .cluster = 2, .numbers = GEMM_NUMBERS},
     TILES_OF_128,
     "index < 8,352,",
     128,
     512,
     7},
    /* Without the name, a cluster's two tiles look like one. */
    {{gemm, SCALES, .grid = {2, 57}, .cluster = 2, .numbers = GEMM_NUMBERS},
     "in tiles of 128 or 256.",
     "index < 8,352,",
     128,
     512,
     9},
};

START_TEST(a_tile_is_confirmed)
{
    struct modelled_outcome outcome = modelled_confirm(&tiled[_i].kernel);
    const struct finding *finding = &outcome.finding;
    ck_assert_contains(outcome.prose, tiled[_i].words);
    ck_assert_contains(outcome.prose, tiled[_i].mask);
    ck_assert(finding_has_detail(finding, "tile_verdict", "confirmed"));
    ck_assert_uint_eq(finding->tiles.count ? finding->tiles.items[0] : 0, tiled[_i].first_tile);
    ck_assert_int_eq(finding_find_detail(finding, "tile_bytes")->number, tiled[_i].tile_bytes);
    const struct detail *element = finding_find_detail(finding, "element_size");
    ck_assert_int_eq(element ? tiled[_i].tile_bytes / element->number : 0, tiled[_i].first_tile);
    ck_assert_uint_le(outcome.faults, tiled[_i].most_faults);
}

static const struct {
    void (*run)(struct modelled_run *run);
    const char *verdict;
} decoys[] = {{stray_in_first_tile, "consistent"},
              {stray_in_last_tile, "none"},
              {fixed_offset, "none"},
              {fixed_offset_inside_tiles, "consistent"}};

START_TEST(a_persistent_decoy_is_not_confirmed)
{
    struct modelled_outcome outcome = modelled_confirm(&(struct modelled_kernel){decoys[_i].run, PLAN});
    ck_assert_int_eq(outcome.finding.reach.value, 384);
    ck_assert_msg(finding_has_detail(&outcome.finding, "tile_verdict", decoys[_i].verdict), "%s",
                  outcome.prose);
}

void suite_fill(TCase *tests)
{
    tcase_add_loop_test(tests, a_tile_is_confirmed, 0, sizeof tiled / sizeof *tiled);
    tcase_add_loop_test(tests, a_persistent_decoy_is_not_confirmed, 0, sizeof decoys / sizeof *decoys);
}
