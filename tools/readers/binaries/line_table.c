#include "tools/readers/binaries/line_table.h"

#include <stdlib.h>

#include "tools/readers/binaries/line_program.h"

enum {
    MOST_ROWS = 1 << 22
};

/* An address field of the table that points into the kernel's section, and what to add to it for the offset
 * there. */
struct relocation {
    const unsigned char *place;
    uint64_t shift;
};

struct search {
    struct arena scratch;
    struct span table;
    uint64_t load_address; /* not 0 in a core dump, whose cubins are relocated already */
    LIST(struct relocation) relocations;
    long rows_left;
    LIST(struct line_row) rows; /* of the current sequence, with offsets for addresses */
};

static void collect_relocations(struct search *search, const struct sections *cubin, const char *name,
                                size_t code_index)
{
    struct section section = sections_at(cubin, sections_find(cubin, name, ""));
    struct span symbols = sections_at(cubin, section.header.sh_link).data;
    size_t size = section.header.sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    for (struct span rest = section.data; rest.size >= size; rest = span_from(rest, size)) {
        struct span entry = span_part(rest, 0, size);
        uint64_t index = ELF64_R_SYM(span_u64(entry, offsetof(Elf64_Rela, r_info)));
        struct span symbol = span_from(symbols, index * sizeof(Elf64_Sym));
        struct span place = span_part(search->table, span_u64(entry, offsetof(Elf64_Rela, r_offset)), 8);
        if (place.bytes && span_u16(symbol, offsetof(Elf64_Sym, st_shndx)) == code_index)
            *LIST_ADD(&search->scratch, &search->relocations) =
                (struct relocation){place.bytes, span_u64(symbol, offsetof(Elf64_Sym, st_value)) +
                                                     span_u64(entry, offsetof(Elf64_Rela, r_addend))};
    }
}

static int by_place(const void *left, const void *right)
{
    uintptr_t one = (uintptr_t)((const struct relocation *)left)->place;
    uintptr_t other = (uintptr_t)((const struct relocation *)right)->place;
    return (one > other) - (one < other);
}

/* Turns the row's address into an offset. False when it is in another section. */
static bool relocate(const struct search *search, struct line_row *row)
{
    if (search->load_address) {
        bool loaded = row->address >= search->load_address;
        row->address -= search->load_address;
        return loaded;
    }
    const struct relocation key = {.place = row->address_field};
    const struct relocation *relocation =
        search->relocations.count
            ? bsearch(&key, search->relocations.items, search->relocations.count, sizeof key, by_place)
            : NULL;
    row->address += relocation ? relocation->shift : 0;
    return relocation != NULL;
}

/* Describes the latest row. */
static void describe(struct arena *arena, const struct search *search, const struct line_program *program,
                     struct source_line *found)
{
    const struct line_row *rows = search->rows.items;
    size_t inner = search->rows.count - 1, outer = inner;
    while (rows[outer].caller && rows[outer].caller <= outer)
        outer = rows[outer].caller - 1;
    if (rows[inner].line && (found->file = line_program_file(arena, program, rows[inner].file)))
        found->line = rows[inner].line;
    if (outer != inner && (found->outer_file = line_program_file(arena, program, rows[outer].file)))
        found->outer_line = rows[outer].line;
}

/* Stops at the row that covers the offset. */
static bool run_to(struct search *search, struct line_program *program, uint64_t offset)
{
    search->rows.count = 0;
    for (struct line_row state = {0}; line_program_next(program, &state);) {
        struct line_row row = state;
        size_t count = search->rows.count;
        bool in_section = relocate(search, &row);
        if (in_section && count && search->rows.items[count - 1].address <= offset && offset < row.address)
            return true;
        if (!in_section || row.ends_sequence)
            search->rows.count = 0;
        else if (!search->rows_left--)
            return false;
        else
            *LIST_ADD(&search->scratch, &search->rows) = row;
    }
    return false;
}

void line_table_find(struct arena *arena, const struct sections *cubin, size_t code_index, uint64_t offset,
                     struct source_line *found)
{
    struct search search = {.table = sections_at(cubin, sections_find(cubin, ".debug_line", "")).data,
                            .load_address = sections_at(cubin, code_index).header.sh_addr,
                            .rows_left = MOST_ROWS};
    collect_relocations(&search, cubin, ".rel.debug_line", code_index);
    collect_relocations(&search, cubin, ".rela.debug_line", code_index);
    if (search.relocations.count)
        qsort(search.relocations.items, search.relocations.count, sizeof(struct relocation), by_place);
    struct line_program program;
    for (struct span rest = search.table; search.rows_left > 0 && line_program_take(&rest, &program);) {
        if (run_to(&search, &program, offset)) {
            describe(arena, &search, &program, found);
            break;
        }
    }
    arena_release(&search.scratch);
}
