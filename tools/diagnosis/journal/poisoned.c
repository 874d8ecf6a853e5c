#include "tools/diagnosis/journal/poisoned.h"

#include "tools/diagnosis/journal/buffers.h"
#include "tools/readers/mapping.h"

enum {
    MOST_BUFFERS = 256,
    MOST_KERNELS = 8
};

typedef LIST(struct journal_buffer) buffer_list;

void poisoned_keys(struct arena *arena, const char *path, key_list *keys)
{
    struct span file;
    struct journal journal;
    struct journal_site site;
    if (mapping_open_path(path, true, &file))
        return;
    if (!journal_parse(arena, file.bytes, file.size, &journal))
        for (uint64_t id = 1; JOURNAL_GET(&journal, SECTION_SITES, id, &site); id++)
            if (site.id && site.fill_key)
                *LIST_ADD(arena, keys) = site.fill_key;
    mapping_close(file);
}

static uint32_t site_with(const struct journal *journal, uint32_t key)
{
    struct journal_site site;
    for (uint64_t id = 1; JOURNAL_GET(journal, SECTION_SITES, id, &site); id++)
        if (site.id && site.fill_key == key)
            return site.id;
    return 0;
}

/* The live ones, and then those freed last. */
static buffer_list buffers_of(const struct diagnosis_context *diagnosis, uint32_t key)
{
    const struct journal *journal = diagnosis->journal;
    buffer_list list = {0};
    struct journal_buffer buffer;
    struct journal_site site;
    for (int freed = 0; freed < 2; freed++) {
        enum journal_section_name section = freed ? SECTION_FREES : SECTION_BUFFERS;
        for (uint64_t back = 0; back < journal_held(journal, section) && list.count < MOST_BUFFERS; back++)
            if (JOURNAL_GET(journal, section, journal_total(journal, section) - back, &buffer) && buffer.id &&
                journal_get_site(journal, buffer.site, &site) && site.fill_key == key)
                *LIST_ADD(diagnosis->arena, &list) = buffer;
    }
    return list;
}

static bool was_given(const struct work *work, const struct journal_buffer *buffer)
{
    return work->launch.number >= buffer->born && (!buffer->died || work->launch.number < buffer->died) &&
           work_references(work, buffer);
}

/* The buffer of those that the finding's own launch or node was given, and that work. */
static const struct journal_buffer *given_at_fault(const struct diagnosis_context *diagnosis,
                                                   const struct finding *finding, const buffer_list *buffers,
                                                   const struct work **given_to)
{
    struct journal_evidence evidence;
    for (uint64_t id = 1;
         finding->blamed.launch && JOURNAL_GET(diagnosis->journal, SECTION_EVIDENCE, id, &evidence); id++) {
        work_list works = work_kept(diagnosis, &evidence);
        LIST_EACH (work, &works)
            LIST_EACH (buffer, buffers)
                if (work_is_blamed(work, finding) &&
                    (work->self.flags & LAUNCH_NODE ? work_references(work, buffer)
                                                    : was_given(work, buffer))) {
                    *given_to = work;
                    return buffer;
                }
    }
    return NULL;
}

/* The first launch of each kernel from each line. */
static work_list kernels_given(const struct diagnosis_context *diagnosis, const struct journal_buffer *buffer)
{
    const struct journal *journal = diagnosis->journal;
    work_list list = {0};
    struct journal_launch launch;
    uint64_t newest = journal_total(journal, SECTION_LAUNCHES);
    for (uint64_t number = newest - journal_held(journal, SECTION_LAUNCHES) + 1;
         number <= newest && list.count < MOST_KERNELS; number++) {
        bool is_new = JOURNAL_GET(journal, SECTION_LAUNCHES, number, &launch) && launch.kind != LAUNCH_GRAPH;
        struct work work = {launch, launch, .bytes = journal_get_bytes(journal, SECTION_LAUNCHES, &launch)};
        LIST_EACH (known, &list)
            is_new &= known->launch.what != launch.what || known->launch.site != launch.site;
        if (is_new && was_given(&work, buffer))
            *LIST_ADD(diagnosis->arena, &list) = work;
    }
    return list;
}

static void describe(struct diagnosis_context *diagnosis, uint32_t key, struct finding *finding)
{
    const struct work *work = NULL;
    buffer_list buffers = buffers_of(diagnosis, key);
    const struct journal_buffer *given = given_at_fault(diagnosis, finding, &buffers, &work),
                                *buffer = given ? given : buffers.items;
    bool one_size = true;
    LIST_EACH (other, &buffers)
        one_size &= given || other->size == buffer->size;
    if (buffer && one_size)
        buffers_describe(diagnosis, finding, buffer, work);
    else
        finding->traces[TRACE_ALLOCATED] =
            describe_site(diagnosis, site_with(diagnosis->journal, key), false);
    FACT(diagnosis, finding, "%s%s was read where nothing had written it",
         buffer && one_size ? buffer_facts_text(diagnosis->arena, &finding->buffer)
                            : "one of the buffers from this line",
         finding->buffer.argument.known ? "," : "");
    work_list kernels = buffer && one_size && !given ? kernels_given(diagnosis, buffer) : (work_list){0};
    work_list_as_candidates(diagnosis, finding, &kernels);
    if (kernels.count)
        NOTE(diagnosis, finding, "The list above has the work that was given the buffer, in order.");
    if (!finding->process.pid.known)
        finding->process = describe_process(diagnosis);
    finding->source = diagnosis->path;
}

bool poisoned_describe(struct report *report, const char *path, uint32_t key, struct finding *finding)
{
    struct span file;
    struct journal journal;
    if (mapping_open_path(path, true, &file))
        return false;
    bool has_site =
        !journal_parse(&report->arena, file.bytes, file.size, &journal) && site_with(&journal, key);
    if (has_site) {
        struct diagnosis_context diagnosis = {report, &report->arena, &journal,
                                              symbols_begin(&journal, true, NULL), .path = path};
        describe(&diagnosis, key, finding);
        symbols_end(diagnosis.symbols);
    }
    mapping_close(file);
    return has_site;
}
