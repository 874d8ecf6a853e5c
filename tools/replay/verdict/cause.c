#include "tools/replay/verdict/cause.h"

#include <string.h>

#include "tools/text/text.h"

enum {
    MOST_SHAPES_SHOWN = 3
};

static void add_tile_details(const struct verdict_writer *writer)
{
    struct finding *finding = writer->finding;
    const tile_shape_list *shapes = &writer->experiment->tiling.shapes;
    const char *all = NULL;
    LIST_EACH (shape, shapes) {
        if (shape == shapes->items || memcmp(shape[-1].tile, shape->tile, sizeof shape->tile) != 0)
            all = text_join(writer->arena, all, shape_tile_text(writer->arena, shape));
        for (int dimension = 0; dimension < DIMENSION_COUNT && shape->element; dimension++) {
            uint32_t edge = shape->tile[dimension];
            LIST_EACH (listed, &finding->tiles)
                edge = *listed == edge ? 1 : edge;
            if (edge > 1)
                *LIST_ADD(writer->arena, &finding->tiles) = edge;
        }
    }
    writer_detail(writer, "tile_shapes", all, 0);
    writer_detail(writer, "tile_bytes", NULL, shape_tile_bytes(shapes->items));
    if (shapes->items->element)
        writer_detail(writer, "element_size", NULL, shapes->items->element);
}

/* "8,352 elements of 4 bytes in tiles of 128 or 256" */
static const char *shapes_text(struct arena *arena, const tile_shape_list *shapes)
{
    const char *text = "", *before = "";
    for (size_t i = 0; i < shapes->count && i < MOST_SHAPES_SHOWN; i++) {
        const char *data = shape_data_text(arena, &shapes->items[i]),
                   *tile = shape_tile_text(arena, &shapes->items[i]);
        text = strcmp(data, before) == 0
                   ? arena_printf(arena, "%s or %s", text, tile)
                   : arena_printf(arena, "%s%s%s in tiles of %s", text, i ? "; or " : "", data, tile);
        before = data;
    }
    return shapes->count > MOST_SHAPES_SHOWN
               ? arena_printf(arena, "%s (--json lists %zu more)", text, shapes->count - MOST_SHAPES_SHOWN)
               : text;
}

static void add_shapes(const struct verdict_writer *writer, const char *needed)
{
    const struct tiling *tiling = &writer->experiment->tiling;
    struct arena *arena = writer->arena;
    bool confirmed = tiling->verdict == TILING_CONFIRMED;
    add_tile_details(writer);
    if (confirmed) /* where the data came from is then a false lead */
        writer->finding->arguments.count = 0;
    ADD_LINE(writer, notes, "%s %s.",
             confirmed ? "Confirmed: an unmasked last tile."
                       : "The overrun is confirmed. It may be a stray index, or an unmasked last tile:",
             shapes_text(arena, &tiling->shapes));
    LIST_EACH (line, &tiling->evidence)
        ADD_LINE(writer, notes, "- %s", *line);
    const char *mask = shape_mask_text(arena, tiling->shapes.items), *other = mask;
    LIST_EACH (shape, &tiling->shapes)
        other = strcmp(other, mask) == 0 ? shape_mask_text(arena, shape) : other;
    ADD_LINE(writer, next, "%smask the accesses with %s%s, or pad the buffer to %s",
             confirmed ? "" : "if it is a tile, ", mask,
             strcmp(other, mask) == 0 ? "" : arena_printf(arena, " (or, for another shape, %s)", other),
             needed);
}

void cause_describe_tiles(const struct verdict_writer *writer)
{
    const struct tiling *tiling = &writer->experiment->tiling;
    const struct overrun *overrun = &writer->experiment->overrun;
    const char *needed =
        text_bytes(writer->arena, writer->launch->buffers.items[overrun->buffer].size + overrun->reach.most);
    if (tiling->shapes.count) {
        add_shapes(writer, needed);
    } else if (tiling->claimed.unit) {
        ADD_LINE(writer, notes,
                 "The overrun is confirmed. The buffer seems smaller than the kernel was told: its arguments "
                 "give %s.",
                 shape_data_text(writer->arena, &tiling->claimed));
        ADD_LINE(writer, next, "check the sizes that the kernel is given: they need a buffer of %s", needed);
    } else {
        if (tiling->verdict == TILING_RULED_OUT)
            ADD_LINE(writer, notes, "The overrun is confirmed. It is not a tile: %s.",
                     tiling->evidence.items[0]);
        else
            ADD_LINE(writer, notes, "The overrun is confirmed.%s",
                     overrun->side == SIDE_END ? " No tile explains it." : "");
        ADD_LINE(writer, next,
                 "check the indices, sizes and loop bounds that the kernel uses for this buffer");
    }
}

static const char *signed_text(struct arena *arena, int64_t value)
{
    return arena_printf(arena, "%s%s", value < 0 ? "-" : "",
                        text_number(arena, value < 0 ? -(uint64_t)value : (uint64_t)value));
}

/* "0 to 999"; NULL unless the limit that the index breaks was measured. */
static const char *range_text(struct arena *arena, const struct bad_index *index)
{
    const char *least = signed_text(arena, index->least.value), *most = signed_text(arena, index->most.value);
    if (index->least.known && index->most.known)
        return arena_printf(arena, "%s to %s", least, most);
    if (index->value < 0)
        return index->least.known ? arena_printf(arena, "values from %s up", least) : NULL;
    return index->most.known ? arena_printf(arena, "values up to %s", most) : NULL;
}

static void add_known(const struct verdict_writer *writer, const char *key, struct maybe number)
{
    if (number.known)
        writer_detail(writer, key, NULL, (uint64_t)number.value);
}

/* Of where the kernel's data came from, only the index's origin still matters. */
static void keep_origin(struct finding *finding, const struct buffer_facts *holder)
{
    size_t kept = 0;
    LIST_EACH (argument, &finding->arguments)
        if (argument->buffer.address.value == holder->address.value)
            finding->arguments.items[kept++] = *argument;
    finding->arguments.count = kept;
}

void cause_describe_index(const struct verdict_writer *writer)
{
    const struct bad_index *index = &writer->experiment->index;
    struct arena *arena = writer->arena;
    struct buffer_facts holder = launch_buffer_facts(writer->launch, index->holder);
    const char *label = buffer_facts_label(arena, &holder), *range = range_text(arena, index);
    const char *target = writer->experiment->outcome == EXPERIMENT_OVERRUN
                             ? "the buffer"
                             : launch_buffer_label(arena, writer->launch, index->target);
    ADD_LINE(writer, notes, "Confirmed: a bad index. Element %s of %s%s is %s%s.",
             text_number(arena, index->position), label,
             holder.dtype ? "" : arena_printf(arena, ", taken as int%u,", 8 * index->width),
             signed_text(arena, index->value),
             range ? arena_printf(arena, "; %s stay inside %s", range, target) : "");
    if (index->others)
        ADD_LINE(writer, notes, "- %s %s",
                 text_count(arena, index->others, "more element is", "more elements are"),
                 range ? "outside that range" : "the same");
    ADD_LINE(writer, next, "correct the code that fills %s, or check its values before this launch", label);
    keep_origin(writer->finding, &holder);
    add_known(writer, "index_argument", holder.argument);
    add_known(writer, "index_element", KNOWN(index->position));
    add_known(writer, "index_value", KNOWN(index->value));
    add_known(writer, "index_least", index->least);
    add_known(writer, "index_most", index->most);
    add_known(writer, "index_others", KNOWN(index->others));
}
