#include "tools/readers/signatures/debug_info.h"

#include <dwarf.h>
#include <string.h>

#include "tools/model/dtype.h"
#include "tools/text/text.h"

enum {
    MOST_DEPTH = 32,
    MOST_VISITS = 20000,
    MOST_POINTERS = 128,
    LONGEST_NAME = 200
};

struct walk {
    struct arena *arena;
    const char *symbol; /* of the function; or NULL, for the one at `address` */
    Dwarf_Addr address;
    const char *text;
    unsigned visits, pointers;
};

static const char *text_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

/* The entry's type without typedefs and qualifiers. False for void. */
static bool type_of(Dwarf_Die *entry, Dwarf_Die *type, bool *is_const)
{
    Dwarf_Attribute attribute;
    *type = *entry;
    for (int depth = 0; depth < MOST_DEPTH; depth++) {
        if (!dwarf_formref_die(dwarf_attr_integrate(type, DW_AT_type, &attribute), type))
            return false;
        int tag = dwarf_tag(type);
        *is_const |= tag == DW_TAG_const_type;
        if (tag != DW_TAG_const_type && tag != DW_TAG_volatile_type && tag != DW_TAG_restrict_type &&
            tag != DW_TAG_typedef)
            return true;
    }
    return false;
}

static void add_pointer(struct walk *walk, Dwarf_Die *type, struct signature_pointer pointer)
{
    Dwarf_Die pointee;
    bool is_const = false;
    const char *name = type_of(type, &pointee, &is_const) ? text_of(&pointee, DW_AT_name) : NULL;
    pointer.use = is_const ? SIGNATURE_ONLY_READS : SIGNATURE_ANY_USE;
    pointer.dtype = name ? dtype_from_cpp(name, strlen(name)) : NULL;
    if (pointer.name && strlen(pointer.name) > LONGEST_NAME)
        pointer.name = NULL;
    if (walk->pointers++ < MOST_POINTERS)
        walk->text = signature_add(walk->arena, walk->text, pointer);
}

/* Older formats, which cubins use, give it as an expression. */
static bool offset_of(Dwarf_Die *member, Dwarf_Word *offset)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *expression;
    size_t length;
    if (!dwarf_attr(member, DW_AT_data_member_location, &attribute) ||
        dwarf_getlocation(&attribute, &expression, &length) != 0 || length != 1)
        return false;
    *offset = expression->number;
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded. */
static void add_pointers(struct walk *walk, Dwarf_Die *entry, struct signature_pointer at, int depth)
{
    Dwarf_Die type, member;
    Dwarf_Word offset;
    bool is_const = false;
    if (depth > MOST_DEPTH || !type_of(entry, &type, &is_const))
        return;
    if (dwarf_tag(&type) == DW_TAG_pointer_type)
        add_pointer(walk, &type, at);
    Dwarf_Word size = 0, step = 0;
    if (dwarf_tag(&type) == DW_TAG_array_type && type_of(&type, &member, &is_const) &&
        dwarf_tag(&member) != DW_TAG_base_type && dwarf_aggregate_size(&type, &size) == 0)
        dwarf_aggregate_size(&member, &step);
    for (offset = 0; step && offset < size && walk->visits++ < MOST_VISITS; offset += step) {
        struct signature_pointer element = at;
        element.offset += (uint32_t)offset;
        element.name =
            at.name ? arena_printf(walk->arena, "%.400s[%u]", at.name, (unsigned)(offset / step)) : NULL;
        add_pointers(walk, &type, element, depth + 1);
    }
    for (int end = dwarf_child(&type, &member); !end && walk->visits++ < MOST_VISITS;
         end = dwarf_siblingof(&member, &member)) {
        if (!offset_of(&member, &offset))
            continue;
        struct signature_pointer inner = at;
        const char *name = dwarf_tag(&member) == DW_TAG_member ? text_of(&member, DW_AT_name) : NULL;
        inner.offset += (uint32_t)offset;
        if (name && !text_starts_with(name, "__b_")) /* how nvcc names a base class */
            inner.name = at.name ? arena_printf(walk->arena, "%.400s.%s", at.name, name) : name;
        add_pointers(walk, &member, inner, depth + 1);
    }
}

static void add_parameters(struct walk *walk, Dwarf_Die *function)
{
    Dwarf_Die entry;
    uint32_t argument = 0;
    for (int end = dwarf_child(function, &entry); !end && walk->visits++ < MOST_VISITS;
         end = dwarf_siblingof(&entry, &entry)) {
        if (dwarf_tag(&entry) != DW_TAG_formal_parameter)
            continue;
        const char *name = text_of(&entry, DW_AT_name);
        if (name && text_starts_with(name, "__cuda_"))
            name = NULL;
        add_pointers(walk, &entry, (struct signature_pointer){argument++, .name = name}, 0);
    }
}

static int visit(Dwarf_Die *function, void *data)
{
    struct walk *walk = data;
    const char *name = text_of(function, DW_AT_linkage_name);
    name = name ? name : text_of(function, DW_AT_MIPS_linkage_name);
    name = name ? name : text_of(function, DW_AT_name);
    if (walk->symbol ? !name || strcmp(name, walk->symbol) != 0 : dwarf_haspc(function, walk->address) != 1)
        return DWARF_CB_OK;
    add_parameters(walk, function);
    return DWARF_CB_ABORT;
}

/* A stub has its kernel's symbol. That of a template is local, which adds an L. */
static bool is_stub_of(const char *name, const char *symbol)
{
    size_t same = 0;
    while (name[same] && name[same] == symbol[same])
        same++;
    return strcmp(name + same + (name[same] == 'L'), symbol + same) == 0;
}

const char *debug_info_stub_signature(struct arena *arena, Dwfl_Module *host, const char *symbol)
{
    struct walk walk = {.arena = arena};
    Dwarf_Addr bias;
    GElf_Sym entry;
    for (int i = dwfl_module_getdwarf(host, &bias) ? dwfl_module_getsymtab(host) : 0; --i > 0;) {
        const char *name = dwfl_module_getsym_info(host, i, &entry, &walk.address, NULL, NULL, NULL);
        Dwarf_Die *unit =
            name && is_stub_of(name, symbol) ? dwfl_module_addrdie(host, walk.address, &bias) : NULL;
        if (unit) {
            walk.address -= bias;
            dwarf_getfuncs(unit, visit, &walk, 0);
            break;
        }
    }
    return walk.text;
}

const char *debug_info_cubin_signature(struct arena *arena, void *cubin, size_t size, const char *symbol)
{
    elf_version(EV_CURRENT);
    Elf *file = elf_memory(cubin, size);
    Dwarf *info = file ? dwarf_begin_elf(file, DWARF_C_READ, NULL) : NULL;
    struct walk walk = {arena, .symbol = symbol};
    Dwarf_Die unit;
    /* Each further unit would need its relocations applied. */
    if (info && dwarf_get_units(info, NULL, &(Dwarf_CU *){NULL}, NULL, NULL, &unit, NULL) == 0)
        dwarf_getfuncs(&unit, visit, &walk, 0);
    dwarf_end(info);
    elf_end(file);
    return walk.text;
}
