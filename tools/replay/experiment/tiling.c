#include "tools/replay/experiment/tiling.h"

#include <stdlib.h>
#include <string.h>

#include "tools/replay/experiment/hypothesis.h"

typedef LIST(struct hypothesis) hypothesis_list;

/* Trials count first, and then the evidence that the shapes had before. */
static int compare(const struct hypothesis *one, const struct hypothesis *other)
{
    return one->support != other->support ? (int)one->support - (int)other->support
                                          : shape_compare_evidence(one->shape, other->shape);
}

static const struct hypothesis *best_of(const hypothesis_list *hypotheses)
{
    const struct hypothesis *best = hypotheses->items;
    LIST_EACH (hypothesis, hypotheses)
        best = compare(hypothesis, best) > 0 ? hypothesis : best;
    return best;
}

/* A persistent kernel's grid says nothing of its tiles, so shapes that differ only in that are peers. */
static bool are_peers(const struct tile_shape *one, const struct tile_shape *other)
{
    return one->evidence.named == other->evidence.named && one->evidence.form == other->evidence.form;
}

static bool is_last_peer(const tile_shape_list *shapes, const struct tile_shape *shape)
{
    for (const struct tile_shape *later = shape + 1; later < shapes->items + shapes->count; later++)
        if (are_peers(shape, later))
            return false;
    return true;
}

static int by_tile_bytes(const void *one, const void *other)
{
    uint64_t a = shape_tile_bytes(((const struct hypothesis *)one)->shape),
             b = shape_tile_bytes(((const struct hypothesis *)other)->shape);
    return (a > b) - (a < b);
}

/* Any multiple of the real tile passes this test, so the smallest go first. Once one has passed, only the
 * tiles that divide what it took away can still be the real one. */
static void test_counts(hypothesis_list *hypotheses, const struct tile_shape *peer,
                        const struct launch *launch)
{
    uint64_t dropped_bytes = 0;
    qsort(hypotheses->items, hypotheses->count, sizeof *hypotheses->items, by_tile_bytes);
    LIST_EACH (hypothesis, hypotheses) {
        uint64_t bytes = shape_tile_bytes(hypothesis->shape);
        if (are_peers(hypothesis->shape, peer) && dropped_bytes % bytes == 0)
            hypothesis_test_count(hypothesis);
        if (hypothesis->support == SHOWN_BY_COUNT && !dropped_bytes)
            dropped_bytes = bytes * hypothesis_tiles_dropped(launch);
    }
}

/* Faults are few and slow, so weaker shapes are not tried once a size or a count has shown a better one. */
static hypothesis_list test_in_order(struct extents *extents, const tile_shape_list *shapes)
{
    hypothesis_list hypotheses = {0};
    LIST_EACH (shape, shapes) {
        const struct hypothesis *best = best_of(&hypotheses);
        if (best && best->support >= SHOWN_BY_COUNT && shape_compare_evidence(best->shape, shape) > 0)
            break;
        *LIST_ADD(extents->arena, &hypotheses) = hypothesis_test(extents, shape);
        if (is_last_peer(shapes, shape) && best_of(&hypotheses)->support <= UNTESTED)
            test_counts(&hypotheses, shape, extents->trials->launch);
    }
    return hypotheses;
}

/* A kernel that stops exactly at a size has no unmasked tile along it. That also refutes the shapes that
 * could not be tested themselves, if they have that size or one that was only guessed. */
static void refute_alike(struct hypothesis *hypothesis, const struct hypothesis *other)
{
    const struct tile_shape *shape = hypothesis->shape;
    for (int dimension = 0; dimension < DIMENSION_COUNT && other->masked_size; dimension++)
        if (hypothesis->support == UNTESTED && shape->tile[dimension] > 1 &&
            (shape->sizes[dimension] == other->masked_size || shape->evidence.form < FORM_SIZED_MATRIX)) {
            hypothesis->support = REFUTED;
            hypothesis->evidence = other->evidence;
        }
}

static bool is_listed(const tile_shape_list *shapes, const struct tile_shape *shape)
{
    LIST_EACH (listed, shapes)
        if (memcmp(listed->tile, shape->tile, sizeof shape->tile) == 0 && listed->leading == shape->leading &&
            memcmp(listed->sizes, shape->sizes, sizeof shape->sizes) == 0)
            return true;
    return false;
}

/* Equally good shapes that disagree on the element leave it unknown. */
static tile_shape_list equals_of(struct arena *arena, const hypothesis_list *hypotheses,
                                 const struct hypothesis *best)
{
    tile_shape_list shapes = {0};
    uint32_t element = best->shape->element;
    LIST_EACH (hypothesis, hypotheses)
        element = compare(hypothesis, best) || hypothesis->shape->element == element ? element : 0;
    LIST_EACH (hypothesis, hypotheses) {
        if (compare(hypothesis, best))
            continue;
        struct tile_shape shape = *hypothesis->shape;
        shape.element = element;
        shape = shape_restate(shape);
        if (!is_listed(&shapes, &shape))
            *LIST_ADD(arena, &shapes) = shape;
    }
    return shapes;
}

struct tiling tiling_test(struct arena *arena, struct trials *trials, int buffer, const struct reach *reach)
{
    struct extents extents = {arena, trials, buffer, .reach = reach};
    struct shape_fits fits = fitting_find(arena, trials->launch, buffer, reach);
    hypothesis_list hypotheses = test_in_order(&extents, &fits.shapes);
    if (!hypotheses.count)
        return (struct tiling){TILING_NO_FIT, .claimed = fits.claimed};
    LIST_EACH (hypothesis, &hypotheses)
        LIST_EACH (other, &hypotheses)
            refute_alike(hypothesis, other);
    qsort(hypotheses.items, hypotheses.count, sizeof *hypotheses.items, by_tile_bytes);
    const struct hypothesis *best = best_of(&hypotheses);
    if (best->support == REFUTED)
        return (struct tiling){TILING_RULED_OUT,
                               .evidence = {&best->evidence.items[best->evidence.count - 1], 1}};
    return (struct tiling){best->support == UNTESTED ? TILING_CONSISTENT : TILING_CONFIRMED,
                           equals_of(arena, &hypotheses, best), .evidence = best->evidence};
}
