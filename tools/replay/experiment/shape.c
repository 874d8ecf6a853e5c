#include "tools/replay/experiment/shape.h"

#include <sys/param.h>

#include "tools/text/text.h"

uint64_t shape_padded(const struct tile_shape *shape, enum dimension dimension)
{
    return shape_tile_count(shape, dimension) * shape->tile[dimension];
}

uint64_t shape_tile_count(const struct tile_shape *shape, enum dimension dimension)
{
    return howmany(shape->sizes[dimension], (uint64_t)shape->tile[dimension]);
}

uint64_t shape_extent(const struct tile_shape *shape)
{
    return shape->origin + shape->unit * ((shape_padded(shape, DIMENSION_ROWS) - 1) * shape->leading +
                                          shape_padded(shape, DIMENSION_COLUMNS));
}

uint64_t shape_tile_bytes(const struct tile_shape *shape)
{
    uint64_t columns = shape->tile[DIMENSION_COLUMNS];
    return (columns > 1 ? columns : shape->sizes[DIMENSION_COLUMNS]) * shape->tile[DIMENSION_ROWS] *
           shape->unit;
}

int shape_compare_evidence(const struct tile_shape *one, const struct tile_shape *other)
{
    const struct shape_evidence *a = &one->evidence, *b = &other->evidence;
    return a->named != b->named       ? (int)a->named - (int)b->named
           : a->in_grid != b->in_grid ? a->in_grid - b->in_grid
                                      : (int)a->form - (int)b->form;
}

struct tile_shape shape_restate(struct tile_shape shape)
{
    uint32_t unit = shape.element ? shape.element : 1;
    shape.sizes[DIMENSION_COLUMNS] = shape.sizes[DIMENSION_COLUMNS] * shape.unit / unit;
    shape.leading = shape.leading * shape.unit / unit;
    if (shape.tile[DIMENSION_COLUMNS] > 1)
        shape.tile[DIMENSION_COLUMNS] = shape.tile[DIMENSION_COLUMNS] * shape.unit / unit;
    shape.unit = unit;
    return shape;
}

const char *shape_tile_text(struct arena *arena, const struct tile_shape *shape)
{
    unsigned rows = shape->tile[DIMENSION_ROWS], columns = shape->tile[DIMENSION_COLUMNS];
    if (columns == 1)
        return arena_printf(arena, "%u rows", rows);
    if (!shape->element)
        return rows == 1 ? text_bytes(arena, columns)
                         : arena_printf(arena, "%u rows of %s", rows, text_bytes(arena, columns));
    return shape->sizes[DIMENSION_ROWS] == 1 ? arena_printf(arena, "%u", columns)
           : rows == 1                       ? arena_printf(arena, "%u columns", columns)
                                             : arena_printf(arena, "%ux%u", rows, columns);
}

const char *shape_data_text(struct arena *arena, const struct tile_shape *shape)
{
    uint64_t columns = shape->sizes[DIMENSION_COLUMNS];
    const char *row = shape->element
                          ? arena_printf(arena, "%s of %s", text_count(arena, columns, "element", "elements"),
                                         text_bytes(arena, shape->element))
                          : text_bytes(arena, columns);
    if (shape->sizes[DIMENSION_ROWS] == 1)
        return row;
    return arena_printf(arena, "%s rows of %s%s", text_number(arena, shape->sizes[DIMENSION_ROWS]), row,
                        shape->leading == columns ? ""
                                                  : arena_printf(arena, " (leading dimension %s)",
                                                                 (shape->element ? text_number : text_bytes)(
                                                                     arena, shape->leading)));
}

const char *shape_mask_text(struct arena *arena, const struct tile_shape *shape)
{
    const char *place = shape->sizes[DIMENSION_ROWS] == 1 ? (shape->element ? "index" : "byte offset")
                                                          : (shape->element ? "column" : "byte in the row");
    const char *rows = arena_printf(arena, "row < %s", text_number(arena, shape->sizes[DIMENSION_ROWS]));
    const char *columns =
        arena_printf(arena, "%s < %s", place, text_number(arena, shape->sizes[DIMENSION_COLUMNS]));
    return shape->tile[DIMENSION_ROWS] == 1      ? columns
           : shape->tile[DIMENSION_COLUMNS] == 1 ? rows
                                                 : arena_printf(arena, "%s and %s", rows, columns);
}
