#include "tools/model/buffer_facts.h"

#include <inttypes.h>
#include <string.h>

#include "tools/model/dtype.h"
#include "tools/text/text.h"

/* NULL for a buffer that has no name and is no argument. */
static const char *label(struct arena *arena, const struct buffer_facts *facts)
{
    const char *name = facts->name ? facts->name : facts->parameter, *argument = NULL;
    if (facts->argument.known)
        argument = arena_printf(arena, "argument %" PRId64, facts->argument.value);
    if (argument && facts->offset.known && (facts->offset.value || !facts->dtype))
        argument = arena_printf(arena, "%s at offset %" PRId64, argument, facts->offset.value);
    if (facts->name && facts->parameter && strcmp(facts->name, facts->parameter) != 0)
        argument = text_join(arena, argument, arena_printf(arena, "`%s`", facts->parameter));
    return !name      ? argument
           : argument ? arena_printf(arena, "`%s` (%s)", name, argument)
                      : arena_printf(arena, "`%s`", name);
}

static const char *contents(struct arena *arena, const struct buffer_facts *facts)
{
    const char *bytes = text_bytes(arena, (uint64_t)facts->size.value), *edges = NULL;
    LIST_EACH (edge, &facts->shape)
        edges = text_join(arena, edges, arena_printf(arena, "%" PRIu64, *edge));
    if (facts->dtype && facts->has_shape)
        return arena_printf(arena, "%s[%s], %s", facts->dtype, text_or_empty(edges), bytes);
    return arena_printf(arena, "a buffer of %s%s%s", bytes, facts->dtype ? " of " : "",
                        text_or_empty(facts->dtype));
}

const char *buffer_facts_text(struct arena *arena, const struct buffer_facts *facts)
{
    return text_join(arena, text_join(arena, label(arena, facts), contents(arena, facts)),
                     facts->taken_as ? arena_printf(arena, "taken as %s", facts->taken_as) : NULL);
}

const char *buffer_facts_label(struct arena *arena, const struct buffer_facts *facts)
{
    const char *text = label(arena, facts);
    return text ? text : contents(arena, facts);
}

const char *buffer_facts_kernel_dtype(const struct buffer_facts *facts)
{
    return facts->taken_as ? facts->taken_as : facts->dtype;
}

uint32_t buffer_facts_element(const struct buffer_facts *facts)
{
    return dtype_size(buffer_facts_kernel_dtype(facts));
}
