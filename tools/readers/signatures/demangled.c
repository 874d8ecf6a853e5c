#include "tools/readers/signatures/demangled.h"

#include <string.h>

#include "tools/model/dtype.h"
#include "tools/text/text.h"

enum {
    MOST_PARAMETERS = 256
};

/* The position after the bracket that opens the last list of the name. */
static const char *parameters_of(const char *name)
{
    long depth = 0;
    for (const char *at = name + strlen(name); text_ends_with(name, ")") && at-- > name;)
        if (!(depth += (*at == ')') - (*at == '(')))
            return at + 1;
    return NULL;
}

/* The length up to the comma or bracket that ends this item of a list. */
static size_t item_length(const char *item)
{
    const char *at = item;
    for (long depth = 0; *at && (depth || !strchr(",>)", *at)); at++)
        depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
    return (size_t)(at - item);
}

static bool cut_suffix(char *type, const char *suffix)
{
    bool found = text_ends_with(type, suffix);
    if (found)
        type[strlen(type) - strlen(suffix)] = '\0';
    return found;
}

/* The type that the parameter points to, or NULL. PyTorch's wrappers have their pointer first. */
static char *pointee(char *type)
{
    char *open = strchr(type, '<');
    if (cut_suffix(type, "*"))
        return type;
    if (!open)
        return NULL;
    *open++ = '\0';
    open[item_length(open)] = '\0';
    return text_ends_with(type, "::TensorInfo") || text_ends_with(type, "PackedTensorAccessor") ? open : NULL;
}

const char *demangled_signature(struct arena *arena, const char *name)
{
    const char *text = NULL, *at = name ? parameters_of(name) : NULL;
    for (uint32_t argument = 0; at && argument < MOST_PARAMETERS; argument++) {
        size_t length = item_length(at);
        char *type = pointee(arena_copy_n(arena, at, length));
        if (type) {
            cut_suffix(type, " volatile");
            enum signature_use use = cut_suffix(type, " const") ? SIGNATURE_ONLY_READS : SIGNATURE_ANY_USE;
            text = signature_add(
                arena, text,
                (struct signature_pointer){argument, 0, use, .dtype = dtype_from_cpp(type, strlen(type))});
        }
        at = text_starts_with(at + length, ", ") ? at + length + 2 : NULL;
    }
    return text;
}
