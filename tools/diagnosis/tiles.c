#include "tools/diagnosis/tiles.h"

#include "tools/text/text.h"

enum {
    LEAST_TILE = 16,
    MOST_TILE = 4096
};

uint64_t tiles_overrun(uint64_t size, uint32_t element_size, uint32_t tile)
{
    uint64_t bytes = (uint64_t)element_size * tile;
    return (bytes - size % bytes) % bytes;
}

static uint64_t tile_count(uint64_t size, uint32_t element_size, uint32_t tile)
{
    return size / element_size / tile + (tiles_overrun(size, element_size, tile) != 0);
}

static bool explains(const struct tile_evidence *evidence, uint32_t element_size, uint32_t tile)
{
    uint64_t overrun = tiles_overrun(evidence->size, element_size, tile);
    uint64_t count = tile_count(evidence->size, element_size, tile);
    struct triple grid = evidence->grid;
    if (evidence->exact ? overrun != evidence->reach : overrun < evidence->reach)
        return false;
    return !grid.known || grid.x == count || (count > 1 && (grid.y == count || grid.z == count));
}

static bool has_edge(struct named_tile named, uint32_t tile)
{
    for (unsigned i = 0; i < named.count; i++)
        if (named.edges[i] == tile || (i < 2 && named.edges[i] * named.cluster == tile))
            return true;
    return false;
}

static struct tile_fits fit(const struct tile_evidence *evidence, uint32_t element_size, bool named)
{
    struct tile_fits fits = {.named = named, .element_size = element_size};
    if (evidence->size % element_size)
        return fits;
    for (uint32_t tile = named ? 8 : LEAST_TILE; tile <= MOST_TILE && fits.count < TILES_MOST;
         tile += named ? 8 : tile)
        if ((!named || has_edge(evidence->named, tile)) && explains(evidence, element_size, tile))
            fits.tiles[fits.count++] = tile;
    return fits;
}

struct tile_fits tiles_fit(struct tile_evidence evidence)
{
    static const uint32_t usual[] = {4, 2, 1, 8};
    for (int named = 1; named >= 0 && evidence.size && evidence.reach; named--)
        for (size_t i = 0; i < (evidence.element_size ? 1 : sizeof usual / sizeof *usual); i++) {
            struct tile_fits fits =
                fit(&evidence, evidence.element_size ? evidence.element_size : usual[i], named);
            if (fits.count)
                return fits;
        }
    return (struct tile_fits){0};
}

const char *tiles_sentence(struct arena *arena, uint64_t size, struct tile_fits fits)
{
    if (!fits.count)
        return NULL;
    const char *others = "";
    for (unsigned i = 1; i < fits.count; i++)
        others = arena_printf(arena, "%s%s%s", others,
                              i == 1               ? ""
                              : i + 1 < fits.count ? ", "
                                                   : " or ",
                              text_number(arena, fits.tiles[i]));
    return arena_printf(
        arena, "Suspected: an unmasked last tile. %s of %s in %s of %s reach %s too far.%s",
        text_count(arena, size / fits.element_size, "element", "elements"),
        text_bytes(arena, fits.element_size),
        text_count(arena, tile_count(size, fits.element_size, fits.tiles[0]), "tile", "tiles"),
        text_number(arena, fits.tiles[0]),
        text_bytes(arena, tiles_overrun(size, fits.element_size, fits.tiles[0])),
        *others ? arena_printf(arena, " Tiles of %s fit too.", others) : "");
}

const char *tiles_sentence_in_bytes(struct arena *arena, uint64_t size, struct tile_fits fits)
{
    return arena_printf(
        arena, "Suspected: an unmasked last tile. %s of %s reach %s too far.",
        text_count(arena, tile_count(size, fits.element_size, fits.tiles[0]), "tile", "tiles"),
        text_bytes(arena, (uint64_t)fits.tiles[0] * fits.element_size),
        text_bytes(arena, tiles_overrun(size, fits.element_size, fits.tiles[0])));
}
