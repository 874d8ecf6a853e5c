#include "tools/replay/experiment/tiling.h"

#include <sys/param.h>

#include "tools/replay/experiment/extents.h"
#include "tools/text/text.h"

enum {
    LARGEST_ASSUMED_DIVISOR = 16 /* Triton compiles a kernel for sizes that are multiples of this */
};

/* How well the trials support a shape, the weakest first. */
enum support {
    REFUTED,
    UNTESTED,
    SHOWN_AS_ONE_TILE, /* several smaller tiles side by side would look the same */
    SHOWN_BY_GRID,
    SHOWN_BY_SIZE
};

/* One shape under test, and the evidence for or against it. */
struct hypothesis {
    struct extents *extents;
    const struct tile_shape *shape;
    enum dimension dimension;
    text_list evidence;
    enum support support;
    uint64_t reached;     /* the size that the kernel reached when given a larger one */
    uint64_t masked_size; /* a size at which the kernel was seen to stop exactly, or 0 */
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
                                 shape->element,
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
    ADD_EVIDENCE(
        hypothesis,
        "a reference kernel with this tile reaches exactly as far, and stays inside once it is masked");
    return true;
}

static uint64_t tile_count(const struct hypothesis *hypothesis)
{
    return shapes_padded(hypothesis->shape, hypothesis->dimension) /
           hypothesis->shape->tile[hypothesis->dimension];
}

static uint64_t extent_with_tiles(const struct hypothesis *hypothesis, uint64_t count)
{
    struct tile_shape shape = *hypothesis->shape;
    shape.sizes[hypothesis->dimension] = count * shape.tile[hypothesis->dimension];
    return shapes_extent(&shape);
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
        *fields[i] = *fields[i] == variation.from ? variation.to : *fields[i];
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
    before.sizes[hypothesis->dimension] = shapes_padded(hypothesis->shape, hypothesis->dimension);
    return !extents_equal(extents, variation, extent) &&
           extents_within(extents, variation, shapes_extent(&before)) != ANSWER_YES;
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
    if (shapes_extent(&tiled) < shapes_extent(&masked) + hypothesis->extents->reach->step &&
        hypothesis->extents->reach->written != hypothesis->extents->reach->most)
        return UNTESTED;
    if (axis < 3 && grows_in_parts(hypothesis, variation, axis, shapes_extent(&tiled)))
        return UNTESTED;
    /* Blocks come in whole clusters, which may bring more than one tile. */
    uint64_t added = axis < 3 ? variation.blocks[axis] * tile_count(hypothesis) / launch->grid[axis] : 1;
    for (; added; added--) {
        hypothesis->reached = (tile_count(hypothesis) + added) * tiled.tile[hypothesis->dimension];
        tiled.sizes[hypothesis->dimension] = hypothesis->reached;
        if (extents_equal(hypothesis->extents, variation, shapes_extent(&tiled)))
            return SHOWN_BY_SIZE;
    }
    return extents_equal(hypothesis->extents, variation, shapes_extent(&masked)) ? REFUTED : UNTESTED;
}

/* A kernel with a single tile never reaches a second, whatever the size. So it is given size 0, at which a
 * masked kernel would touch nothing. */
static bool ignores_size(struct hypothesis *hypothesis, struct variation grown)
{
    const struct tile_shape *shape = hypothesis->shape;
    struct variation emptied = {.from = grown.from};
    return shape->sizes[DIMENSION_ROWS] == 1 && tile_count(hypothesis) == 1 &&
           extents_within(hypothesis->extents, grown, shapes_extent(shape)) == ANSWER_YES &&
           extents_equal(hypothesis->extents, emptied, shapes_extent(shape)) &&
           extents_start_below(hypothesis->extents, emptied,
                               shape->origin + hypothesis->extents->reach->step);
}

static enum support vary_size(struct hypothesis *hypothesis)
{
    const struct tile_shape *shape = hypothesis->shape;
    uint64_t size = shape->sizes[hypothesis->dimension], padded = shapes_padded(shape, hypothesis->dimension),
             tile = shape->tile[hypothesis->dimension], little = MIN(size & -size, LARGEST_ASSUMED_DIVISOR);
    if (padded + tile > INT32_MAX || !shapes_is_argument(hypothesis->extents->trials->launch, size))
        return UNTESTED;
    struct variation whole = {.from = (uint32_t)size, .to = (uint32_t)padded},
                     grown = {.from = (uint32_t)size,
                              .to = (uint32_t)(padded + (little < tile ? little : 1))};
    struct tile_shape filled = resized(shape, whole);
    enum answer stays = extents_within(hypothesis->extents, whole, shapes_extent(&filled));
    if (stays == ANSWER_NO)
        ADD_EVIDENCE(hypothesis,
                     "with %s in place of %s, which fills the last tile, the kernel still goes too far",
                     number(hypothesis, padded), number(hypothesis, size));
    if (stays != ANSWER_YES)
        return stays == ANSWER_NO ? REFUTED : UNTESTED;
    enum support support = UNTESTED;
    for (int axis = 0; axis <= 3 && support == UNTESTED; axis++)
        support = try_next_tile(hypothesis, grown, axis);
    if (support == UNTESTED && ignores_size(hypothesis, grown))
        support = SHOWN_AS_ONE_TILE;
    hypothesis->masked_size = support == REFUTED ? size : 0;
    if (support == SHOWN_BY_SIZE)
        ADD_EVIDENCE(hypothesis,
                     "with %s in place of %s it stays inside, and with %s it goes on to %s, a multiple of "
                     "the tile",
                     number(hypothesis, padded), number(hypothesis, size), number(hypothesis, grown.to),
                     number(hypothesis, hypothesis->reached));
    else if (support == REFUTED)
        ADD_EVIDENCE(hypothesis,
                     "with %s in place of %s the kernel stops there, and not at a multiple of the tile",
                     number(hypothesis, grown.to), number(hypothesis, size));
    else if (support == SHOWN_AS_ONE_TILE)
        ADD_EVIDENCE(hypothesis,
                     "even with 0 in place of %s it touches both ends of the tile, and with %s no more",
                     number(hypothesis, size), number(hypothesis, grown.to));
    return support;
}

/* A shape is as well supported as its weaker edge. */
static enum support test_hypothesis(struct hypothesis *hypothesis)
{
    enum support weakest = reference_agrees(hypothesis) ? SHOWN_BY_SIZE : REFUTED;
    for (hypothesis->dimension = 0; hypothesis->dimension < DIMENSION_COUNT && weakest != REFUTED;
         hypothesis->dimension++) {
        if (hypothesis->shape->tile[hypothesis->dimension] == 1)
            continue;
        enum support support = vary_size(hypothesis);
        bool moves = false;
        for (int axis = 0; axis < 3 && support != REFUTED && !moves; axis++)
            moves = grid_moves_it(hypothesis, axis);
        weakest = MIN(weakest, moves ? MAX(support, SHOWN_BY_GRID) : support);
    }
    return weakest;
}

/* A kernel that stops exactly at a size has no unmasked tile along it. That also refutes shapes that could
 * not be tested themselves. */
static void refute_alike(struct hypothesis *hypothesis, const struct hypothesis *other)
{
    for (int dimension = 0; dimension < DIMENSION_COUNT; dimension++)
        if (hypothesis->support == UNTESTED && hypothesis->shape->tile[dimension] > 1 &&
            hypothesis->shape->sizes[dimension] == other->masked_size) {
            hypothesis->support = REFUTED;
            hypothesis->evidence = other->evidence;
        }
}

struct tiling tiling_test(struct arena *arena, struct trials *trials, int buffer, const struct reach *reach)
{
    struct extents extents = {arena, trials, buffer, .reach = reach};
    struct shape_fits fits = shapes_fit(arena, trials->launch, buffer, reach);
    LIST(struct hypothesis) hypotheses = {0};
    LIST_EACH (shape, &fits.shapes) {
        struct hypothesis hypothesis = {&extents, .shape = shape};
        hypothesis.support = test_hypothesis(&hypothesis);
        *LIST_ADD(arena, &hypotheses) = hypothesis;
    }
    const struct hypothesis *best = hypotheses.items;
    LIST_EACH (hypothesis, &hypotheses) {
        LIST_EACH (other, &hypotheses)
            refute_alike(hypothesis, other);
        best = hypothesis->support > best->support ? hypothesis : best;
    }
    if (!best)
        return (struct tiling){TILING_NO_FIT, .claimed = fits.claimed};
    if (best->support == REFUTED)
        return (struct tiling){TILING_RULED_OUT,
                               .evidence = {&best->evidence.items[best->evidence.count - 1], 1}};
    struct tiling tiling = {best->support == UNTESTED ? TILING_CONSISTENT : TILING_CONFIRMED,
                            .evidence = best->evidence};
    LIST_EACH (hypothesis, &hypotheses)
        if (hypothesis->support == best->support)
            *LIST_ADD(arena, &tiling.shapes) = *hypothesis->shape;
    return tiling;
}
