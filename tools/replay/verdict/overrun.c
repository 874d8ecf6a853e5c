#include "tools/replay/verdict/overrun.h"

#include <string.h>

#include "tools/text/text.h"

enum {
    MOST_SHAPES_SHOWN = 6
};

static const char *side_text(enum side side)
{
    return side == SIDE_END ? "past the end" : "before the start";
}

static void add_reach(const struct verdict_writer *writer)
{
    const struct overrun *overrun = &writer->experiment->overrun;
    const struct reach *reach = &overrun->reach;
    struct finding *finding = writer->finding;
    bool only_written = reach->written == reach->most;
    if (!reach->written)
        finding->access = ACCESS_READ;
    else if (finding->access != ACCESS_ATOMIC)
        finding->access = ACCESS_WRITE;
    ADD_LINE(writer, facts, "%s %s %s of %s", only_written ? "writes up to" : "reads up to",
             text_bytes(writer->arena, reach->most), side_text(overrun->side),
             launch_buffer_text(writer->arena, writer->launch, overrun->buffer));
    if (reach->written && !only_written)
        ADD_LINE(writer, facts, "and writes up to %s", text_bytes(writer->arena, reach->written));
    if (overrun->side == SIDE_END)
        finding->reach = KNOWN(reach->most);
    else
        writer_detail(writer, "reach_before", NULL, reach->most);
    writer_detail(writer, "reach_at_least", NULL, reach->least);
    writer_detail(writer, "written", NULL, reach->written);
    if (only_written)
        ADD_LINE(writer, notes,
                 "Confirmed: replayed alone, the launch changed painted padding exactly that far.");
    else
        ADD_LINE(writer, notes,
                 "Confirmed: replayed alone, the launch is clean with %s of room there and faults with %s%s.",
                 text_bytes(writer->arena, reach->most), text_number(writer->arena, reach->least - 1),
                 reach->aligned && reach->most > reach->least ? "; its alignment allows no step between"
                                                              : "");
}

static void add_effect(const struct verdict_writer *writer)
{
    enum effect effect = writer->experiment->effect;
    bool writes = writer->experiment->overrun.reach.written;
    writer_detail(writer, "effect",
                  effect == EFFECT_DEPENDS     ? "depends"
                  : writes                     ? "overwrites"
                  : effect == EFFECT_DISCARDED ? "discarded"
                                               : "unknown",
                  0);
    if (effect == EFFECT_DEPENDS)
        ADD_LINE(
            writer, notes,
            "Effect: results depend on the stray bytes. With other bytes there, the kernel's outputs changed "
            "or it faulted.");
    if (writes)
        ADD_LINE(writer, notes, "Effect: it overwrites whatever lies there, or crashes where nothing does.");
    else if (effect == EFFECT_DISCARDED)
        ADD_LINE(
            writer, notes,
            "Effect: the stray bytes are discarded, but the read can crash. Every output was the same, bit "
            "for bit, with zeros, NaNs and large numbers there.");
    else if (effect != EFFECT_DEPENDS)
        ADD_LINE(writer, notes, "Effect: cannot tell, since %s.",
                 effect == EFFECT_UNSTEADY ? "equal runs do not give equal results"
                                           : "the kernel changed none of its buffers");
}

static void list_tiles(const struct verdict_writer *writer)
{
    struct finding *finding = writer->finding;
    const tile_shape_list *shapes = &writer->experiment->tiling.shapes;
    const char *all = NULL;
    for (size_t i = shapes->count; i-- > 0;) {
        const char *text = shapes_tile_text(writer->arena, &shapes->items[i]);
        if (!i || memcmp(shapes->items[i - 1].tile, shapes->items[i].tile, sizeof shapes->items->tile) != 0)
            all = text_join(writer->arena, all, text);
        for (int dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
            uint32_t edge = shapes->items[i].tile[dimension];
            LIST_EACH (listed, &finding->tiles)
                edge = *listed == edge ? 1 : edge;
            if (edge > 1)
                *LIST_ADD(writer->arena, &finding->tiles) = edge;
        }
    }
    writer_detail(writer, "tile_shapes", all, 0);
    writer_detail(writer, "element_size", NULL, shapes->items->element);
}

static const char *mask_text(struct arena *arena, const struct tile_shape *shape)
{
    const char *rows = arena_printf(arena, "row < %s", text_number(arena, shape->sizes[DIMENSION_ROWS]));
    const char *columns =
        arena_printf(arena, "%s < %s", shape->sizes[DIMENSION_ROWS] == 1 ? "index" : "column",
                     text_number(arena, shape->sizes[DIMENSION_COLUMNS]));
    return shape->tile[DIMENSION_ROWS] == 1      ? columns
           : shape->tile[DIMENSION_COLUMNS] == 1 ? rows
                                                 : arena_printf(arena, "%s and %s", rows, columns);
}

static void add_shapes(const struct verdict_writer *writer)
{
    const struct tiling *tiling = &writer->experiment->tiling;
    struct arena *arena = writer->arena;
    bool confirmed = tiling->verdict == TILING_CONFIRMED;
    list_tiles(writer);
    for (size_t i = 0; i < tiling->shapes.count && i < MOST_SHAPES_SHOWN; i++)
        ADD_LINE(writer, notes, "%s %s in tiles of %s.",
                 i           ? "  Or:"
                 : confirmed ? "Confirmed: an unmasked last tile."
                             : "Consistent with a tile, though no trial tells it from a stray index:",
                 shapes_data_text(arena, &tiling->shapes.items[i]),
                 shapes_tile_text(arena, &tiling->shapes.items[i]));
    if (tiling->shapes.count > MOST_SHAPES_SHOWN)
        ADD_LINE(writer, notes, "  Or one of %zu more (--json lists them).",
                 tiling->shapes.count - MOST_SHAPES_SHOWN);
    LIST_EACH (line, &tiling->evidence)
        ADD_LINE(writer, notes, "- %s", *line);
    const char *mask = mask_text(arena, tiling->shapes.items), *other = mask;
    LIST_EACH (shape, &tiling->shapes)
        other = strcmp(other, mask) == 0 ? mask_text(arena, shape) : other;
    ADD_LINE(writer, next, "%smask the kernel's accesses to this buffer with %s%s",
             confirmed ? "" : "if it is a tile, ", mask,
             strcmp(other, mask) == 0 ? "" : arena_printf(arena, " (or as another shape has it: %s)", other));
}

static void add_tiles(const struct verdict_writer *writer)
{
    const struct tiling *tiling = &writer->experiment->tiling;
    writer_detail(writer, "tile_verdict",
                  tiling->verdict == TILING_CONFIRMED    ? "confirmed"
                  : tiling->verdict == TILING_CONSISTENT ? "consistent"
                                                         : "none",
                  0);
    if (tiling->shapes.count) {
        add_shapes(writer);
        return;
    }
    if (tiling->verdict == TILING_RULED_OUT)
        ADD_LINE(writer, notes, "Not a tile, though one would reach as far: %s.", tiling->evidence.items[0]);
    else if (tiling->claimed.element)
        ADD_LINE(
            writer, notes,
            "Suspected: the buffer is smaller than the kernel was told. No arguments give its size, and some "
            "give just what is touched: %s.",
            shapes_data_text(writer->arena, &tiling->claimed));
    else if (writer->experiment->overrun.side == SIDE_END)
        ADD_LINE(writer, notes, "No tile shape that was tried reaches just this far.");
    ADD_LINE(writer, next, "check the indices, sizes and loop bounds that the kernel uses for this buffer");
}

void overrun_describe(const struct verdict_writer *writer, const struct replay_candidate *candidate)
{
    const struct overrun *overrun = &writer->experiment->overrun;
    const struct launch_buffer *buffer = &writer->launch->buffers.items[overrun->buffer];
    struct finding *finding = writer->finding;
    int argument = launch_argument(writer->launch, overrun->buffer);
    finding->kind = KIND_OUT_OF_BOUNDS;
    finding->tiles.count = 0;
    finding->facts = (text_list){0};
    finding->buffer = (struct buffer_facts){KNOWN(buffer->address),
                                            KNOWN(buffer->size),
                                            {argument >= 0, argument},
                                            .device = finding->buffer.device};
    if (candidate->allocated)
        finding->traces[TRACE_ALLOCATED] = candidate->allocated[overrun->buffer];
    add_reach(writer);
    add_effect(writer);
    add_tiles(writer);
    LIST_EACH (other, &writer->experiment->others)
        ADD_LINE(writer, notes, "In the replay it also %s %s of %s.",
                 other->reach.written ? "writes" : "reads", side_text(other->side),
                 launch_buffer_text(writer->arena, writer->launch, other->buffer));
    if (overrun->side == SIDE_END && !writer->experiment->tiling.shapes.count)
        ADD_LINE(writer, next, "this launch needs a buffer of %s",
                 text_bytes(writer->arena, buffer->size + overrun->reach.most));
    else if (overrun->side == SIDE_END)
        ADD_LINE(writer, next, "or, without changing the kernel, pad the buffer to %s",
                 text_bytes(writer->arena, buffer->size + overrun->reach.most));
}
