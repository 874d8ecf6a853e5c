#include "tools/replay/experiment/hypothesis.h"

#include <sys/param.h>

#include "tools/text/text.h"

enum {
    MOST_COUNTS = 4,             /* arguments that are tried as a shape's tile count */
    LARGEST_ASSUMED_DIVISOR = 16 /* Triton compiles a kernel for sizes that are multiples of this */
};

#define ADD_EVIDENCE(hypothesis, ...)                                   \
    (*LIST_ADD((hypothesis)->extents->arena, &(hypothesis)->evidence) = \
         arena_printf((hypothesis)->extents->arena, __VA_ARGS__))

static const char *number(const struct hypothesis *hypothesis, uint64_t value)
{
    return text_number(hypothesis->extents->arena, value);
}

static struct trial_result run_reference(const struct hypothesis *hypothesis, bool masked)
{
    const struct tile_shape *shape = hypothesis->shape;
    struct reference_tile job = {shape->origin,
                                 shape->sizes[DIMENSION_ROWS],
                                 shape->sizes[DIMENSION_COLUMNS],
                                 shape->leading,
                                 shape->tile[DIMENSION_ROWS],
                                 shape->tile[DIMENSION_COLUMNS],
                                 shape->unit,
                                 masked};
    return trials_run(hypothesis->extents->trials,
                      (struct trial){hypothesis->extents->buffer, .painted = true, .reference = job});
}

static bool reference_agrees(struct hypothesis *hypothesis)
{
    const struct extents *extents = hypothesis->extents;
    const struct reach *reach = extents->reach;
    struct trial_result unmasked = run_reference(hypothesis, false), masked = run_reference(hypothesis, true);
    if (unmasked.status != TRIAL_CLEAN || masked.status != TRIAL_CLEAN || masked.written_end ||
        unmasked.written_end != extents->trials->launch->buffers.items[extents->buffer].size + reach->most) {
        ADD_EVIDENCE(hypothesis, "a reference kernel with that tile does not reach as far");
        return false;
    }
    if (reach->written == reach->most && 2 * reach->written_bytes < unmasked.written_past) {
        ADD_EVIDENCE(hypothesis, "the kernel writes only %s of the %s bytes that a tile would",
                     number(hypothesis, reach->written_bytes), number(hypothesis, unmasked.written_past));
        return false;
    }
    return true;
}

static uint64_t tile_count(const struct hypothesis *hypothesis)
{
    return shape_tile_count(hypothesis->shape, hypothesis->dimension);
}

static uint64_t extent_with_tiles(const struct hypothesis *hypothesis, uint64_t count)
{
    struct tile_shape shape = *hypothesis->shape;
    shape.sizes[hypothesis->dimension] = count * shape.tile[hypothesis->dimension];
    return shape_extent(&shape);
}

/* Whether the end of the accesses follows the grid by whole tiles. One block fewer also moves the end of a
 * masked kernel whose last block has a stray index, so one block more is tried as well. */
static bool grid_moves_it(struct hypothesis *hypothesis, int axis)
{
    const struct launch *launch = hypothesis->extents->trials->launch;
    uint64_t count = tile_count(hypothesis);
    struct variation more = {0}, fewer = {0};
    more.blocks[axis] = (int32_t)launch->cluster[axis];
    fewer.blocks[axis] = -more.blocks[axis];
    uint64_t tiles =
        launch->grid[axis] == count ? launch->cluster[axis] : 1; /* a cluster may share one tile */
    if (launch->cooperative || launch->grid[axis] * tiles != count * launch->cluster[axis] ||
        !extents_equal(hypothesis->extents, more, extent_with_tiles(hypothesis, count + tiles)) ||
        (count > tiles &&
         !extents_equal(hypothesis->extents, fewer, extent_with_tiles(hypothesis, count - tiles))))
        return false;
    ADD_EVIDENCE(hypothesis, "one %s more%s along %c moves the end of the accesses by just %s",
                 launch->cluster[axis] > 1 ? "cluster" : "block", count > tiles ? " or fewer" : "",
                 "xyz"[axis], tiles > 1 ? "its tiles" : "one tile");
    return true;
}

/* Every argument that equals the size changes with it, so every such size of the shape does too. */
static struct tile_shape resized(const struct tile_shape *shape, struct variation variation)
{
    struct tile_shape changed = *shape;
    uint64_t *fields[] = {&changed.sizes[DIMENSION_ROWS], &changed.sizes[DIMENSION_COLUMNS],
                          &changed.leading};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        *fields[i] = *fields[i] == variation.size.from ? variation.size.to : *fields[i];
    return changed;
}

/* Whether the fewest blocks that can be added extend the accesses by only part of the supposed tile. The real
 * tile is then smaller. */
static bool grows_in_parts(struct hypothesis *hypothesis, struct variation variation, int axis,
                           uint64_t extent)
{
    struct extents *extents = hypothesis->extents;
    struct tile_shape before = resized(hypothesis->shape, variation);
    int32_t least = (int32_t)extents->trials->launch->cluster[axis];
    if (variation.blocks[axis] == least)
        return false;
    variation.blocks[axis] = least;
    before.sizes[hypothesis->dimension] = shape_padded(hypothesis->shape, hypothesis->dimension);
    return !extents_equal(extents, variation, extent) &&
           extents_within(extents, variation, shape_extent(&before)) != ANSWER_YES;
}

/* Tries a size just into the next tile, adding that tile's blocks along `axis`. Axis 3 adds none. */
static enum support try_next_tile(struct hypothesis *hypothesis, struct variation variation, int axis)
{
    const struct launch *launch = hypothesis->extents->trials->launch;
    if (axis < 3 && (launch->cooperative || launch->grid[axis] % tile_count(hypothesis)))
        return UNTESTED;
    if (axis < 3)
        variation.blocks[axis] =
            (int32_t)roundup(launch->grid[axis] / tile_count(hypothesis), launch->cluster[axis]);
    struct tile_shape tiled = resized(hypothesis->shape, variation), masked = tiled;
    masked.tile[hypothesis->dimension] = 1;
    if (!extents_can_tell(hypothesis->extents, shape_extent(&masked), shape_extent(&tiled)))
        return UNTESTED;
    if (axis < 3 && grows_in_parts(hypothesis, variation, axis, shape_extent(&tiled)))
        return UNTESTED;
    /* Blocks come in whole clusters, which may bring more than one tile. */
    uint64_t added = axis < 3 ? variation.blocks[axis] * tile_count(hypothesis) / launch->grid[axis] : 1;
    for (; added; added--) {
        hypothesis->reached = (tile_count(hypothesis) + added) * tiled.tile[hypothesis->dimension];
        tiled.sizes[hypothesis->dimension] = hypothesis->reached;
        if (extents_equal(hypothesis->extents, variation, shape_extent(&tiled)))
            return SHOWN_BY_SIZE;
    }
    return extents_equal(hypothesis->extents, variation, shape_extent(&masked)) ? REFUTED : UNTESTED;
}

/* A kernel with a single tile never reaches a second, whatever the size. So it is given size 0, at which a
 * masked kernel would touch nothing. */
static bool ignores_size(struct hypothesis *hypothesis, struct variation grown)
{
    const struct tile_shape *shape = hypothesis->shape;
    struct variation emptied = {.size.from = grown.size.from};
    return shape->sizes[DIMENSION_ROWS] == 1 && tile_count(hypothesis) == 1 &&
           extents_within(hypothesis->extents, grown, shape_extent(shape)) == ANSWER_YES &&
           extents_equal(hypothesis->extents, emptied, shape_extent(shape)) &&
           extents_start_below(hypothesis->extents, emptied,
                               shape->origin + hypothesis->extents->reach->step);
}

static void stops_at(struct hypothesis *hypothesis, uint64_t size)
{
    hypothesis->masked_size = hypothesis->shape->sizes[hypothesis->dimension];
    ADD_EVIDENCE(hypothesis, "given the size %s, the kernel stops just there", number(hypothesis, size));
}

/* A varied size stays a multiple of this, in case the kernel was compiled for that. */
static uint64_t assumed_divisor(uint64_t size)
{
    return MIN(size & -size, LARGEST_ASSUMED_DIVISOR);
}

static enum support vary_size(struct hypothesis *hypothesis)
{
    const struct tile_shape *shape = hypothesis->shape;
    uint64_t size = shape->sizes[hypothesis->dimension], padded = shape_padded(shape, hypothesis->dimension),
             tile = shape->tile[hypothesis->dimension], little = assumed_divisor(size);
    if (padded + tile > INT32_MAX || !launch_has_number(hypothesis->extents->trials->launch, size))
        return UNTESTED;
    struct variation whole = {.size = {(uint32_t)size, (uint32_t)padded}},
                     grown = {.size = {(uint32_t)size, (uint32_t)(padded + (little < tile ? little : 1))}};
    struct tile_shape filled = resized(shape, whole);
    enum answer stays = extents_within(hypothesis->extents, whole, shape_extent(&filled));
    if (stays == ANSWER_NO)
        ADD_EVIDENCE(hypothesis, "given the size %s, which fills the last tile, it still goes too far",
                     number(hypothesis, padded));
    if (stays != ANSWER_YES)
        return stays == ANSWER_NO ? REFUTED : UNTESTED;
    enum support support = UNTESTED;
    hypothesis->fills[hypothesis->dimension] = true;
    for (int axis = 0; axis <= 3 && support == UNTESTED; axis++)
        support = try_next_tile(hypothesis, grown, axis);
    if (support == UNTESTED && ignores_size(hypothesis, grown))
        support = SHOWN_AS_ONE_TILE;
    if (support == SHOWN_BY_SIZE)
        ADD_EVIDENCE(hypothesis, "given the size %s it stays inside, and given %s it goes on to %s",
                     number(hypothesis, padded), number(hypothesis, grown.size.to),
                     number(hypothesis, hypothesis->reached));
    else if (support == REFUTED)
        stops_at(hypothesis, grown.size.to);
    else if (support == SHOWN_AS_ONE_TILE)
        ADD_EVIDENCE(hypothesis,
                     "even with 0 in place of %s it touches both ends of the tile, and with %s no more",
                     number(hypothesis, size), number(hypothesis, grown.size.to));
    return support;
}

/* The least argument above `after` that may count the tiles: each of the shape's, times those in other
 * directions. 0 if there is none. */
static uint32_t next_count(const struct hypothesis *hypothesis, uint32_t after)
{
    const struct launch *launch = hypothesis->extents->trials->launch;
    const struct tile_shape *shape = hypothesis->shape;
    uint32_t least = 0;
    for (size_t offset = 0; offset < launch->parameter_size; offset += sizeof(uint32_t)) {
        uint32_t number = launch_number(launch, offset);
        if (number > after && number <= INT32_MAX && number % tile_count(hypothesis) == 0 &&
            (!least || number < least) && number != shape->sizes[DIMENSION_ROWS] &&
            number != shape->sizes[DIMENSION_COLUMNS] && number != shape->leading)
            least = number;
    }
    return least;
}

uint32_t hypothesis_tiles_dropped(const struct launch *launch)
{
    return launch->cluster[0] * launch->cluster[1] * launch->cluster[2];
}

/* A persistent kernel takes its number of tiles from the host, so neither its size nor its grid moves the
 * end. Here that count shrinks, and the size with it, to a new place in the new last tile. The count never
 * grows, because CUTLASS divides by it with a multiplier that the host worked out. */
static enum support shrink_count(struct hypothesis *hypothesis)
{
    struct extents *extents = hypothesis->extents;
    uint64_t size = hypothesis->shape->sizes[hypothesis->dimension],
             tile = hypothesis->shape->tile[hypothesis->dimension];
    uint64_t count = tile_count(hypothesis), dropped = hypothesis_tiles_dropped(extents->trials->launch);
    uint64_t rest = assumed_divisor(size) < tile ? assumed_divisor(size) : 1;
    if (count <= dropped || !hypothesis->fills[hypothesis->dimension])
        return UNTESTED;
    rest *= rest == size % tile && 2 * rest < tile ? 2 : 1;
    struct variation fewer = {.size = {(uint32_t)size, (uint32_t)((count - dropped - 1) * tile + rest)}};
    struct tile_shape tiled = resized(hypothesis->shape, fewer), masked = tiled;
    masked.tile[hypothesis->dimension] = 1;
    if (!extents_can_tell(extents, shape_extent(&masked), shape_extent(&tiled)))
        return UNTESTED;
    for (int i = 0;
         i < MOST_COUNTS && (fewer.tile_count.from = next_count(hypothesis, fewer.tile_count.from)); i++) {
        fewer.tile_count.to = (uint32_t)(fewer.tile_count.from / count * (count - dropped));
        if (extents_equal(extents, fewer, shape_extent(&tiled))) {
            ADD_EVIDENCE(hypothesis, "given %s tiles in place of %s, and the size %s, it goes on to %s",
                         number(hypothesis, fewer.tile_count.to), number(hypothesis, fewer.tile_count.from),
                         number(hypothesis, fewer.size.to), number(hypothesis, (count - dropped) * tile));
            return SHOWN_BY_COUNT;
        }
        if (extents_equal(extents, fewer, shape_extent(&masked))) {
            stops_at(hypothesis, fewer.size.to);
            return REFUTED;
        }
    }
    return UNTESTED;
}

static enum support vary_size_and_grid(struct hypothesis *hypothesis)
{
    enum support support = vary_size(hypothesis);
    for (int axis = 0; axis < 3 && support != REFUTED && support < SHOWN_BY_GRID; axis++)
        if (grid_moves_it(hypothesis, axis))
            support = SHOWN_BY_GRID;
    return support;
}

/* Tests the edges that nothing has shown yet. A shape is as well supported as its weaker edge. */
static void test_edges(struct hypothesis *hypothesis, enum support (*test)(struct hypothesis *))
{
    hypothesis->support = SHOWN_BY_SIZE;
    for (enum dimension dimension = 0; dimension < DIMENSION_COUNT && hypothesis->support != REFUTED;
         dimension++) {
        if (hypothesis->shape->tile[dimension] == 1)
            continue;
        hypothesis->dimension = dimension;
        if (hypothesis->edges[dimension] <= UNTESTED)
            hypothesis->edges[dimension] = test(hypothesis);
        hypothesis->support = MIN(hypothesis->support, hypothesis->edges[dimension]);
    }
}

struct hypothesis hypothesis_test(struct extents *extents, const struct tile_shape *shape)
{
    struct hypothesis hypothesis = {extents, shape, .support = REFUTED};
    if (shape->evidence.form >= FORM_SIZED_MATRIX && shape->unit != shape_restate(*shape).unit)
        ADD_EVIDENCE(&hypothesis, "the kernel's arguments count in units of %s",
                     text_bytes(extents->arena, shape->unit));
    if (reference_agrees(&hypothesis))
        test_edges(&hypothesis, vary_size_and_grid);
    return hypothesis;
}

void hypothesis_test_count(struct hypothesis *hypothesis)
{
    if (hypothesis->support == UNTESTED)
        test_edges(hypothesis, shrink_count);
}
