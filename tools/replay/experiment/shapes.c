#include "tools/replay/experiment/shapes.h"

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
    LEAST_GUESSED_ROW = 8,
    MOST_FOUND = 65536,
    WIDEST_ELEMENT = 16
};

struct numbers {
    uint64_t items[MOST_NUMBERS];
    size_t count;
};

struct fitting {
    struct arena *arena;
    const struct launch *launch;
    struct numbers edges, arguments;
    uint64_t extent;
    bool sized_by_arguments; /* the arguments give the buffer's sizes, whether or not a tile fits */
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
static struct numbers usual_edges(struct arena *arena, const struct launch *launch)
{
    struct numbers edges = {0};
    struct named_tile named = kernel_name_tile(kernel_name_demangle(arena, launch->symbol));
    for (unsigned i = 0; i < named.count; i++) {
        add_edge(&edges, named.edges[i]);
        add_edge(&edges, (uint64_t)named.edges[i] * named.cluster);
    }
    for (uint64_t power = 1; power <= 65536; power *= 2) {
        add_edge(&edges, power);
        add_edge(&edges, power >= 8 && power <= 2048 ? 3 * power : 0);
        for (int axis = 0; axis < 3 && power <= 16; axis++)
            add_edge(&edges, launch->block[axis] * power);
    }
    return edges;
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

static void match_arguments(struct fitting *fitting, struct tile_shape *shape)
{
    shape->sized_by_arguments =
        holds(&fitting->arguments, shape->sizes[DIMENSION_COLUMNS]) &&
        (shape->sizes[DIMENSION_ROWS] == 1 || holds(&fitting->arguments, shape->sizes[DIMENSION_ROWS]));
    fitting->sized_by_arguments |= shape->sized_by_arguments;
}

/* The buffer holds `count` elements, and the kernel reached `touched`. The last row may be shorter than the
 * leading dimension. */
static void fit_matrix(struct fitting *fitting, struct tile_shape shape, uint64_t count, uint64_t touched)
{
    uint64_t leading = shape.leading, columns = shape.sizes[DIMENSION_COLUMNS];
    uint64_t rows = shape.sizes[DIMENSION_ROWS] = howmany(count, leading);
    if (rows < 2 || columns < 2 || (count % leading && count % leading != columns))
        return;
    match_arguments(fitting, &shape);
    struct numbers widths = {{columns}, 1};
    for (size_t i = 0; i < fitting->edges.count; i++)
        add(&widths, roundup(columns, fitting->edges.items[i]), MOST_NUMBERS);
    for (size_t i = 0; i < widths.count; i++) {
        uint64_t width = widths.items[i];
        if (touched >= width + (rows - 1) * leading && (touched - width) % leading == 0)
            add_shapes(fitting, shape, (touched - width) / leading + 1, width);
    }
}

static void fit_elements(struct fitting *fitting, uint64_t size, uint64_t origin, uint32_t element)
{
    const struct numbers *arguments = &fitting->arguments;
    uint64_t count = (size - origin) / element, touched = (fitting->extent - origin) / element;
    if ((size - origin) % element || (fitting->extent - origin) % element)
        return;
    struct tile_shape vector = {origin, element, {1, count}, .leading = count};
    match_arguments(fitting, &vector);
    add_shapes(fitting, vector, 1, touched);
    struct numbers leadings = *arguments;
    for (size_t i = 0; i < arguments->count; i++)
        if (count % arguments->items[i] == 0)
            add(&leadings, count / arguments->items[i], MOST_NUMBERS);
    for (size_t i = 0; i < leadings.count; i++) {
        struct tile_shape shape = {origin, element, {0, leadings.items[i]}, .leading = leadings.items[i]};
        fit_matrix(fitting, shape, count, touched);
        for (size_t k = 0; k < arguments->count && holds(arguments, shape.leading); k++)
            if ((shape.sizes[DIMENSION_COLUMNS] = arguments->items[k]) < shape.leading)
                fit_matrix(fitting, shape, count, touched);
    }
}

static int by_tile(const void *one, const void *other)
{
    const struct tile_shape *a = one, *b = other;
    for (int dimension = 0; dimension < DIMENSION_COUNT; dimension++)
        if (a->tile[dimension] != b->tile[dimension])
            return a->tile[dimension] > b->tile[dimension] ? -1 : 1;
    uint64_t left = a->sizes[DIMENSION_COLUMNS], right = b->sizes[DIMENSION_COLUMNS];
    return (left > right) - (left < right);
}

/* With no size to go by, an element is as wide as an access, or else a float if that divides the buffer. */
static uint32_t guess_element(const struct reach *reach, uint64_t size)
{
    uint64_t lengths = size | reach->most | sizeof(float);
    return reach->step < WIDEST_ELEMENT ? reach->step : (uint32_t)(lengths & -lengths);
}

/* Without sizes to go by, nearly any matrix would fit, so its rows must at least be whole, and not tiny. */
static bool is_plausible(const struct fitting *fitting, const struct tile_shape *shape, uint32_t element)
{
    if (fitting->sized_by_arguments)
        return shape->sized_by_arguments;
    return shape->element == element &&
           (shape->sizes[DIMENSION_ROWS] == 1 ||
            (shape->sizes[DIMENSION_COLUMNS] == shape->leading && shape->leading >= LEAST_GUESSED_ROW));
}

static tile_shape_list likeliest(struct fitting *fitting, uint32_t element)
{
    tile_shape_list kept = {0};
    LIST_EACH (shape, &fitting->found)
        if (is_plausible(fitting, shape, element) && kept.count < SHAPES_MOST)
            *LIST_ADD(fitting->arena, &kept) = *shape;
    if (kept.count)
        qsort(kept.items, kept.count, sizeof *kept.items, by_tile);
    return kept;
}

/* Finds a matrix of exactly `length` bytes whose sizes are arguments; of several, the squarest. */
static struct tile_shape find_claimed(const struct numbers *arguments, uint64_t length, uint32_t widest)
{
    struct tile_shape best = {0};
    for (uint32_t element = 1; element <= widest && length % element == 0; element *= 2)
        for (size_t i = 0; i < arguments->count; i++) {
            uint64_t columns = arguments->items[i], rows = length / element / columns;
            if (rows * columns * element == length && rows <= columns && rows > best.sizes[DIMENSION_ROWS] &&
                (rows == 1 || holds(arguments, rows)))
                best = (struct tile_shape){0, element, {rows, columns}, columns, .tile = {1, 1}};
        }
    return best;
}

struct shape_fits shapes_fit(struct arena *arena, const struct launch *launch, int index,
                             const struct reach *reach)
{
    const struct launch_buffer *buffer = &launch->buffers.items[index];
    struct fitting fitting = {arena, launch, usual_edges(arena, launch),
                              .extent = buffer->size + reach->most};
    struct numbers origins = {0};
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
        for (uint32_t element = 1; element <= MIN(reach->step, WIDEST_ELEMENT); element *= 2)
            fit_elements(&fitting, buffer->size, origins.items[i], element);
    struct shape_fits fits = {0};
    if (!fitting.sized_by_arguments)
        fits.claimed = find_claimed(&fitting.arguments, fitting.extent - origins.items[0],
                                    MIN(reach->step, WIDEST_ELEMENT));
    if (!fits.claimed.element)
        fits.shapes = likeliest(&fitting, guess_element(reach, buffer->size));
    return fits;
}

uint64_t shapes_padded(const struct tile_shape *shape, enum dimension dimension)
{
    return roundup(shape->sizes[dimension], (uint64_t)shape->tile[dimension]);
}

uint64_t shapes_extent(const struct tile_shape *shape)
{
    return shape->origin + shape->element * ((shapes_padded(shape, DIMENSION_ROWS) - 1) * shape->leading +
                                             shapes_padded(shape, DIMENSION_COLUMNS));
}

bool shapes_is_argument(const struct launch *launch, uint64_t number)
{
    for (size_t offset = 0; offset < launch->parameter_size; offset += sizeof(uint32_t))
        if (launch_number(launch, offset) == number)
            return true;
    return false;
}

const char *shapes_tile_text(struct arena *arena, const struct tile_shape *shape)
{
    unsigned rows = shape->tile[DIMENSION_ROWS], columns = shape->tile[DIMENSION_COLUMNS];
    return shape->sizes[DIMENSION_ROWS] == 1 ? arena_printf(arena, "%u", columns)
           : rows == 1                       ? arena_printf(arena, "%u columns", columns)
           : columns == 1                    ? arena_printf(arena, "%u rows", rows)
                                             : arena_printf(arena, "%ux%u", rows, columns);
}

const char *shapes_data_text(struct arena *arena, const struct tile_shape *shape)
{
    const char *row = arena_printf(arena, "%s of %s",
                                   text_count(arena, shape->sizes[DIMENSION_COLUMNS], "element", "elements"),
                                   text_bytes(arena, shape->element));
    if (shape->sizes[DIMENSION_ROWS] == 1)
        return row;
    return arena_printf(
        arena, "%s rows of %s%s", text_number(arena, shape->sizes[DIMENSION_ROWS]), row,
        shape->leading == shape->sizes[DIMENSION_COLUMNS]
            ? ""
            : arena_printf(arena, " (leading dimension %s)", text_number(arena, shape->leading)));
}
