#include "tools/replay/verdict/overrun.h"

#include "tools/replay/verdict/cause.h"
#include "tools/text/text.h"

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
    if (writes)
        ADD_LINE(writer, notes, "Effect: it overwrites whatever lies there%s.",
                 effect == EFFECT_DEPENDS ? ", and results depend on the stray bytes" : "");
    else if (effect == EFFECT_DEPENDS)
        ADD_LINE(writer, notes, "Effect: results depend on the stray bytes.");
    else if (effect == EFFECT_DISCARDED)
        ADD_LINE(writer, notes, "Effect: the stray bytes do not change the results, but the read can crash.");
    else
        ADD_LINE(writer, notes, "Effect: cannot tell, since %s.",
                 effect == EFFECT_UNSTEADY ? "equal runs do not give equal results"
                                           : "the kernel changed none of its buffers");
}

/* The facts about the launch stay. Those about the access stay only if the report had this buffer too, and
 * then without the first, which gave the distance. */
static text_list facts_to_keep(const struct replay_candidate *candidate, const struct launch_buffer *buffer)
{
    const struct finding *finding = &candidate->finding;
    if (!candidate->was_blamed)
        return finding->facts;
    if (finding->facts.count && finding->distance.known &&
        (uint64_t)finding->buffer.address.value == buffer->address)
        return (text_list){finding->facts.items + 1, finding->facts.count - 1};
    return (text_list){0};
}

void overrun_describe(const struct verdict_writer *writer, const struct replay_candidate *candidate)
{
    const struct experiment *experiment = writer->experiment;
    int buffer = experiment->overrun.buffer;
    struct finding *finding = writer->finding;
    struct maybe device = finding->buffer.device;
    text_list kept = facts_to_keep(candidate, &writer->launch->buffers.items[buffer]);
    finding->kind = KIND_OUT_OF_BOUNDS;
    finding->tiles.count = 0;
    finding->facts = (text_list){0};
    finding->buffer = launch_buffer_facts(writer->launch, buffer);
    finding->buffer.device = device.known ? device : finding->buffer.device;
    if (candidate->allocated)
        finding->traces[TRACE_ALLOCATED] = candidate->allocated[buffer];
    add_reach(writer);
    LIST_EACH (fact, &kept)
        if (!text_starts_with(*fact, "the damaged range")) /* the reach is exact */
            ADD_LINE(writer, facts, "%s", *fact);
    if (!kept.count)
        writer_add_grid(writer);
    writer_detail(writer, "tile_verdict",
                  experiment->tiling.verdict == TILING_CONFIRMED    ? "confirmed"
                  : experiment->tiling.verdict == TILING_CONSISTENT ? "consistent"
                                                                    : "none",
                  0);
    (experiment->index.found ? cause_describe_index : cause_describe_tiles)(writer);
    add_effect(writer);
    LIST_EACH (other, &experiment->others)
        ADD_LINE(writer, notes, "It also %s %s of %s.", other->reach.written ? "writes" : "reads",
                 side_text(other->side), launch_buffer_text(writer->arena, writer->launch, other->buffer));
}
