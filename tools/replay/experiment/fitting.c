#include "tools/replay/experiment/fitting.h"

#include <stdlib.h>
#include <sys/param.h>

#include "tools/text/kernel_name.h"
#include "tools/text/text.h"

enum {
    LEAST_EDGE = 4,
    LARGEST_EDGE = 1 << 20,
    MOST_NUMBERS = 96,
    MOST_ARGUMENTS = 32,
    MOST_ORIGINS = 4,
    LEAST_SIDE = 8, /* a smaller number among the arguments is too likely to match by chance */
    MOST_SHAPES = 128,
    MOST_FOUND = 65536,
    WIDEST_ELEMENT = 16
};

struct numbers {
    uint64_t items[MOST_NUMBERS];
    size_t count;
};

/* How far the arguments give a shape's sizes, the weakest first. */
enum sizing {
    SIZING_NONE,
    SIZING_TINY,       /* with a side of less than LEAST_SIDE */
    SIZING_OTHER_UNIT, /* but not in the buffer's elements: they count bytes or vectors */
    SIZING_FULL
};

struct fitting {
    struct arena *arena;
    const struct launch *launch;
    const struct reach *reach;
    uint64_t size, extent;           /* of the buffer, and of what was touched */
    uint32_t element;                /* from the buffer's type, or 0 */
    struct numbers named, clustered; /* the edges in the kernel's name, and those times the cluster */
    struct numbers edges, arguments;
    enum sizing sizing;    /* the best of any shape, whether or not a tile fits it */
    uint32_t vector_units; /* the units, as bits, in which an argument gives the buffer's length */
    tile_shape_list found;
};

static bool holds(const struct numbers *numbers, uint64_t number)
{
    for (size_t i = 0; i < numbers->count; i++)
        if (numbers->items[i] == number)
            return true;
    return false;
}

static void add(struct numbers *numbers, uint64_t number, size_t most)
{
    if (numbers->count < most && !holds(numbers, number))
        numbers->items[numbers->count++] = number;
}

static void add_edge(struct numbers *edges, uint64_t edge)
{
    if (edge >= LEAST_EDGE && edge <= LARGEST_EDGE)
        add(edges, edge, MOST_NUMBERS);
}

/* The tile edges that kernels commonly have, and those that this kernel's name and block suggest. */
static void list_edges(struct fitting *fitting)
{
    const struct launch *launch = fitting->launch;
    struct named_tile named = kernel_name_tile(kernel_name_demangle(fitting->arena, launch->symbol));
    uint32_t cluster = MAX(named.cluster, MAX(launch->cluster[0], launch->cluster[1]));
    for (unsigned i = 0; i < named.count; i++) {
        add_edge(&fitting->named, named.edges[i]);
        add_edge(&fitting->clustered, (uint64_t)named.edges[i] * cluster);
        add_edge(&fitting->edges, named.edges[i]);
        add_edge(&fitting->edges, (uint64_t)named.edges[i] * cluster);
    }
    for (uint64_t power = 1; power <= 65536; power *= 2) {
        add_edge(&fitting->edges, power);
        add_edge(&fitting->edges, power >= 8 && power <= 2048 ? 3 * power : 0);
        for (int axis = 0; axis < 3 && power <= 16; axis++)
            add_edge(&fitting->edges, launch->block[axis] * power);
    }
}

/* The edges that round `size` up to `padded`: the usual ones, and any that the grid implies. */
static struct numbers edges_between(const struct fitting *fitting, uint64_t size, uint64_t padded)
{
    struct numbers tried = fitting->edges, edges = {0};
    if (size == padded)
        return (struct numbers){{1}, 1};
    for (int axis = 0; axis < 3; axis++)
        if (fitting->launch->grid[axis] > 1 &&
            padded % ((uint64_t)fitting->launch->grid[axis] * LEAST_EDGE) == 0)
            add_edge(&tried, padded / fitting->launch->grid[axis]);
    for (size_t i = 0; i < tried.count; i++)
        if (roundup(size, tried.items[i]) == padded)
            add_edge(&edges, tried.items[i]);
    return edges;
}

static bool is_tiny(const struct tile_shape *shape)
{
    uint64_t rows = shape->sizes[DIMENSION_ROWS];
    return rows > 1 && MIN(rows, shape->sizes[DIMENSION_COLUMNS]) < LEAST_SIDE;
}

static enum sizing sizing_of(const struct fitting *fitting, const struct tile_shape *shape)
{
    uint64_t rows = shape->sizes[DIMENSION_ROWS], columns = shape->sizes[DIMENSION_COLUMNS];
    if (rows == 1 ? !launch_has_number(fitting->launch, columns)
                  : !holds(&fitting->arguments, rows) || !holds(&fitting->arguments, columns))
        return SIZING_NONE;
    return is_tiny(shape)                                        ? SIZING_TINY
           : fitting->element && shape->unit != fitting->element ? SIZING_OTHER_UNIT
                                                                 : SIZING_FULL;
}

/* `rows` and `columns` are the sizes that the kernel reached. */
static void add_shapes(struct fitting *fitting, struct tile_shape shape, uint64_t rows, uint64_t columns)
{
    struct numbers down = edges_between(fitting, shape.sizes[DIMENSION_ROWS], rows),
                   across = edges_between(fitting, shape.sizes[DIMENSION_COLUMNS], columns);
    for (size_t i = 0; i < down.count * across.count && fitting->found.count < MOST_FOUND; i++) {
        shape.tile[DIMENSION_ROWS] = (uint32_t)down.items[i / across.count];
        shape.tile[DIMENSION_COLUMNS] = (uint32_t)across.items[i % across.count];
        *LIST_ADD(fitting->arena, &fitting->found) = shape;
    }
}

/* The buffer holds `count` elements, and the kernel reached `touched`. The last row may be shorter than the
 * leading dimension. */
static void fit_matrix(struct fitting *fitting, struct tile_shape shape, uint64_t count, uint64_t touched)
{
    uint64_t leading = shape.leading, columns = shape.sizes[DIMENSION_COLUMNS];
    uint64_t rows = shape.sizes[DIMENSION_ROWS] = howmany(count, leading);
    if (rows < 2 || columns < 2 || (count % leading && count % leading != columns))
        return;
    fitting->sizing = MAX(fitting->sizing, sizing_of(fitting, &shape));
    struct numbers widths = {{columns}, 1};
    for (size_t i = 0; i < fitting->edges.count; i++)
        add(&widths, roundup(columns, fitting->edges.items[i]), MOST_NUMBERS);
    for (size_t i = 0; i < widths.count; i++) {
        uint64_t width = widths.items[i];
        if (touched >= width + (rows - 1) * leading && (touched - width) % leading == 0)
            add_shapes(fitting, shape, (touched - width) / leading + 1, width);
    }
}

static void fit_units(struct fitting *fitting, uint64_t origin, uint32_t unit)
{
    const struct numbers *arguments = &fitting->arguments;
    uint64_t count = (fitting->size - origin) / unit, touched = (fitting->extent - origin) / unit;
    if ((fitting->size - origin) % unit || (fitting->extent - origin) % unit)
        return;
    struct tile_shape vector = {origin, unit, {1, count}, .leading = count};
    enum sizing sizing = sizing_of(fitting, &vector);
    fitting->sizing = MAX(fitting->sizing, sizing);
    fitting->vector_units |= sizing == SIZING_NONE ? 0 : unit;
    add_shapes(fitting, vector, 1, touched);
    struct numbers leadings = *arguments;
    for (size_t i = 0; i < arguments->count; i++)
        if (count % arguments->items[i] == 0)
            add(&leadings, count / arguments->items[i], MOST_NUMBERS);
    for (size_t i = 0; i < leadings.count; i++) {
        struct tile_shape shape = {origin, unit, {0, leadings.items[i]}, .leading = leadings.items[i]};
        fit_matrix(fitting, shape, count, touched);
        for (size_t k = 0; k < arguments->count && holds(arguments, shape.leading); k++)
            if ((shape.sizes[DIMENSION_COLUMNS] = arguments->items[k]) < shape.leading)
                fit_matrix(fitting, shape, count, touched);
    }
}

/* With no size to go by, the unit is the element, or else as wide as an access or a float, as far as that
 * divides the buffer. */
static uint32_t guess_unit(const struct fitting *fitting)
{
    uint32_t step = fitting->reach->step;
    uint64_t lengths = fitting->size | fitting->extent | (step < WIDEST_ELEMENT ? step : sizeof(float));
    return fitting->element ? fitting->element : (uint32_t)(lengths & -lengths);
}

static bool has_whole_elements(const struct tile_shape *shape, uint32_t element)
{
    uint64_t tile = shape->tile[DIMENSION_COLUMNS] > 1 ? shape->tile[DIMENSION_COLUMNS] : 0;
    return (shape->sizes[DIMENSION_COLUMNS] | shape->leading | tile) * shape->unit % element == 0 &&
           tile * shape->unit != element;
}

/* Without sizes to go by, nearly any matrix would fit, so its rows must at least be whole, and not tiny. */
static bool is_plausible(const struct fitting *fitting, const struct tile_shape *shape)
{
    enum sizing sizing = sizing_of(fitting, shape);
    if (fitting->element && !has_whole_elements(shape, fitting->element))
        return false;
    if (fitting->sizing > SIZING_TINY)
        return sizing == fitting->sizing;
    if (sizing == SIZING_TINY)
        return !fitting->element || shape->unit == fitting->element;
    return shape->unit == guess_unit(fitting) &&
           (shape->sizes[DIMENSION_ROWS] == 1 ||
            (shape->sizes[DIMENSION_COLUMNS] == shape->leading && !is_tiny(shape)));
}

/* Without a type, the unit that the arguments count in is the element. That is not trusted if it is as wide
 * as a vector, if it is a byte and the accesses may be wider, or if another argument counts in another unit.
 */
static uint32_t element_of(const struct fitting *fitting, const struct tile_shape *shape)
{
    if (fitting->element)
        return fitting->element;
    if (sizing_of(fitting, shape) != SIZING_FULL || shape->unit == WIDEST_ELEMENT ||
        (fitting->vector_units & ~(shape->unit | 1)))
        return 0;
    return shape->unit > 1 || fitting->reach->step == 1 || (fitting->size | fitting->extent) % 2 ? shape->unit
                                                                                                 : 0;
}

static bool is_in_grid(const struct launch *launch, uint64_t count)
{
    return count > 1 && (launch->grid[0] == count || launch->grid[1] == count || launch->grid[2] == count);
}

/* A shape's evidence is that of its weaker edge. */
static struct shape_evidence evidence_of(const struct fitting *fitting, const struct tile_shape *shape)
{
    bool vector = shape->sizes[DIMENSION_ROWS] == 1;
    struct shape_evidence evidence = {NAMED_EDGE, true, vector ? FORM_VECTOR : FORM_MATRIX};
    if (sizing_of(fitting, shape) > SIZING_TINY)
        evidence.form = vector ? FORM_SIZED_VECTOR : FORM_SIZED_MATRIX;
    else if (is_tiny(shape) || (vector && !holds(&fitting->edges, shape->tile[DIMENSION_COLUMNS])))
        evidence.form = FORM_ODD;
    for (enum dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
        uint32_t edge = shape->tile[dimension];
        if (edge > 1 && !holds(&fitting->named, edge))
            evidence.named =
                holds(&fitting->clustered, edge) ? MIN(evidence.named, NAMED_WITH_CLUSTER) : NAMED_NOT;
        evidence.in_grid &= edge == 1 || is_in_grid(fitting->launch, shape_tile_count(shape, dimension));
    }
    return evidence;
}

static int by_evidence(const void *one, const void *other)
{
    const struct tile_shape *a = one, *b = other;
    if (shape_compare_evidence(a, b))
        return shape_compare_evidence(b, a);
    for (int dimension = 0; dimension < DIMENSION_COUNT; dimension++)
        if (a->tile[dimension] != b->tile[dimension])
            return a->tile[dimension] > b->tile[dimension] ? -1 : 1;
    uint64_t left = a->sizes[DIMENSION_COLUMNS], right = b->sizes[DIMENSION_COLUMNS];
    return (left > right) - (left < right);
}

static tile_shape_list likeliest(struct fitting *fitting)
{
    tile_shape_list kept = {0};
    LIST_EACH (shape, &fitting->found)
        if (is_plausible(fitting, shape)) {
            shape->element = element_of(fitting, shape);
            shape->evidence = evidence_of(fitting, shape);
            *LIST_ADD(fitting->arena, &kept) = *shape;
        }
    if (kept.count)
        qsort(kept.items, kept.count, sizeof *kept.items, by_evidence);
    kept.count = MIN(kept.count, MOST_SHAPES);
    return kept;
}

static bool may_be_unit(const struct fitting *fitting, uint32_t unit)
{
    return unit <= MAX(fitting->reach->step, fitting->element);
}

/* Finds a matrix of exactly `length` bytes whose sizes are arguments; of several, the squarest. */
static struct tile_shape find_claimed(const struct fitting *fitting, uint64_t length)
{
    const struct numbers *arguments = &fitting->arguments;
    struct tile_shape best = {0};
    for (uint32_t unit = 1; unit <= WIDEST_ELEMENT && may_be_unit(fitting, unit); unit *= 2)
        for (size_t i = 0; i < arguments->count; i++) {
            uint64_t columns = arguments->items[i], rows = length / unit / columns;
            struct tile_shape shape = {0, unit, {rows, columns}, columns, .tile = {1, 1}};
            if (rows * columns * unit == length && rows <= columns && rows > best.sizes[DIMENSION_ROWS] &&
                (rows == 1 || holds(arguments, rows)) &&
                (!fitting->element || unit == fitting->element ||
                 (rows == 1 && has_whole_elements(&shape, fitting->element))))
                best = shape;
        }
    best.element = best.unit ? element_of(fitting, &best) : 0;
    return best.unit ? shape_restate(best) : best;
}

struct shape_fits fitting_find(struct arena *arena, const struct launch *launch, int index,
                               const struct reach *reach)
{
    const struct launch_buffer *buffer = &launch->buffers.items[index];
    struct fitting fitting = {arena,
                              launch,
                              reach,
                              buffer->size,
                              buffer->size + reach->most,
                              .element = buffer_facts_element(&buffer->known)};
    struct numbers origins = {0};
    list_edges(&fitting);
    for (size_t offset = 0; offset < launch->parameter_size; offset += sizeof(uint32_t)) {
        uint64_t number = launch_number(launch, offset),
                 origin = launch_word(launch, offset) - buffer->address;
        if (number >= 2 && number <= fitting.extent)
            add(&fitting.arguments, number, MOST_ARGUMENTS);
        if (origin < buffer->size)
            add(&origins, origin, MOST_ORIGINS);
    }
    if (!origins.count)
        add(&origins, 0, MOST_ORIGINS);
    for (size_t i = 0; i < origins.count && reach->most; i++)
        for (uint32_t unit = 1; unit <= WIDEST_ELEMENT && may_be_unit(&fitting, unit); unit *= 2)
            fit_units(&fitting, origins.items[i], unit);
    struct shape_fits fits = {0};
    if (fitting.sizing == SIZING_NONE)
        fits.claimed = find_claimed(&fitting, fitting.extent - origins.items[0]);
    if (!fits.claimed.unit)
        fits.shapes = likeliest(&fitting);
    return fits;
}
