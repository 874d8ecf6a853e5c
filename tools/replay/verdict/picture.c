#include "tools/replay/verdict/picture.h"

#include <sys/param.h>

#include "tools/text/text.h"

enum {
    LEFT = 20,
    TOP = 36,
    WIDTH = 600,
    BAR = 48,
    MATRIX = 200,
    TILES_SHOWN = 4,
    THINNEST = 3
};
#define INSIDE "#bcd7f0"
#define OUTSIDE "#e5484d"

/* The last few tiles along one edge, to scale. */
struct axis {
    double inside; /* pixels */
    unsigned tiles;
};

static struct axis axis_of(uint64_t size, uint64_t tile, double pixels)
{
    uint64_t count = howmany(size, tile), shown = MIN(count, TILES_SHOWN);
    double inside = pixels * (double)(size - (count - shown) * tile) / (double)(shown * tile);
    return tile == 1 ? (struct axis){pixels, 1}
                     : (struct axis){MIN(inside, pixels - THINNEST), (unsigned)shown};
}

static void box(FILE *out, double left, double top, double width, double height, const char *fill)
{
    fprintf(out, "<rect x='%.1f' y='%.1f' width='%.1f' height='%.1f' fill='%s' stroke='#333'/>\n", left, top,
            width, height, fill);
}

static void label(FILE *out, int top, const char *colour, const char *text)
{
    fprintf(out, "<text x='%d' y='%d' fill='%s'>%s</text>\n", LEFT, top, colour, text);
}

static void draw_tiles(FILE *out, const struct tile_shape *shape, int height)
{
    struct axis down = axis_of(shape->sizes[DIMENSION_ROWS], shape->tile[DIMENSION_ROWS], height),
                across = axis_of(shape->sizes[DIMENSION_COLUMNS], shape->tile[DIMENSION_COLUMNS], WIDTH);
    double tile_width = (double)WIDTH / across.tiles, tile_height = (double)height / down.tiles;
    box(out, LEFT, TOP, WIDTH, height, OUTSIDE);
    box(out, LEFT, TOP, across.inside, down.inside, INSIDE);
    for (unsigned row = 0; row < down.tiles; row++)
        for (unsigned column = 0; column < across.tiles; column++)
            box(out, LEFT + column * tile_width, TOP + row * tile_height, tile_width, tile_height, "none");
}

static void draw_bar(FILE *out, uint64_t size, const struct overrun *overrun)
{
    double share = (double)overrun->reach.most / (double)(size + overrun->reach.most);
    double outside = MIN(MAX(WIDTH * share, THINNEST), WIDTH - THINNEST);
    box(out, LEFT, TOP, WIDTH, BAR, INSIDE);
    box(out, overrun->side == SIDE_END ? LEFT + WIDTH - outside : LEFT, TOP, outside, BAR, OUTSIDE);
}

void picture_draw(FILE *out, struct arena *arena, const struct launch *launch,
                  const struct experiment *experiment)
{
    const struct overrun *overrun = &experiment->overrun;
    const struct tile_shape *shape = experiment->tiling.shapes.count ? experiment->tiling.shapes.items : NULL;
    int height = shape && shape->sizes[DIMENSION_ROWS] > 1 ? MATRIX : BAR;
    fprintf(out,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' "
            "font-size='13'>\n"
            "<rect width='100%%' height='100%%' fill='white'/>\n",
            WIDTH + 2 * LEFT, TOP + height + 56);
    struct buffer_facts facts = launch_buffer_facts(launch, overrun->buffer);
    label(out, TOP - 12, "#000",
          buffer_facts_text(arena, &(struct buffer_facts){.size = facts.size, .argument = facts.argument}));
    if (shape) {
        draw_tiles(out, shape, height);
        label(out, TOP + height + 42, "#000",
              arena_printf(arena, "the last %stiles of %s over %s",
                           experiment->tiling.verdict == TILING_CONFIRMED ? "" : "supposed ",
                           shape_tile_text(arena, shape), shape_data_text(arena, shape)));
    } else {
        draw_bar(out, launch->buffers.items[overrun->buffer].size, overrun);
    }
    label(out, TOP + height + 22, OUTSIDE,
          arena_printf(arena, "reaches %s %s", text_bytes(arena, overrun->reach.most),
                       overrun->side == SIDE_END ? "past the end" : "before the start"));
    fputs("</svg>\n", out);
}
