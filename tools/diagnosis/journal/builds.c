#include <stdlib.h>
#include <string.h>

#include "interpose/shared/ownership.h"
#include "tools/diagnosis/journal/context.h"
#include "tools/model/old_build.h"

static unsigned capability_of(const struct diagnosis_context *diagnosis, const struct finding *finding)
{
    struct journal_device device;
    JOURNAL_GET(diagnosis->journal, SECTION_DEVICES,
                finding->process.gpu.known ? (uint64_t)finding->process.gpu.value + 1 : 0, &device);
    return device.capability;
}

/* Closed libraries unpack their code at run time, so it lies in no file; the library that launched it owns
 * it. */
static const char *launching_library(const struct finding *finding)
{
    const struct trace *captured = &finding->traces[TRACE_CAPTURED];
    LIST_EACH (frame, captured->native.count ? &captured->native : &finding->traces[TRACE_LAUNCHED].native)
        if (frame->module && ownership_is_vendor_library(frame->module))
            return frame->module;
    return NULL;
}

const struct trailer_entry *builds_image(const struct diagnosis_context *diagnosis, uint32_t id)
{
    return journal_get_trailer(diagnosis->journal, arena_printf(diagnosis->arena, "image %u", id));
}

void builds_describe(struct diagnosis_context *diagnosis, struct finding *finding, uint32_t id)
{
    struct kernel_facts *kernel = &finding->kernel;
    struct journal_image image;
    struct image_summary summary = {0};
    JOURNAL_GET(diagnosis->journal, SECTION_IMAGES, id, &image);
    kernel->library =
        image.path ? journal_get_text(diagnosis->journal, image.path) : launching_library(finding);
    kernel->library_version = symbols_library_version(diagnosis->symbols, kernel->library);
    const struct trailer_entry *bytes = builds_image(diagnosis, id);
    unsigned toolkit = image.toolkit && !image.toolkit_at_least ? image.toolkit
                       : bytes ? source_line_toolkit(bytes->value, bytes->value_size)
                               : 0;
    kernel->toolkit = text_toolkit(diagnosis->arena, toolkit);
    for (uint32_t i = 0; i < image.target_count && i < JOURNAL_MOST_TARGETS; i++) {
        const struct journal_target *stored = &image.targets[i];
        char suffix = stored->suffix == 'a' || stored->suffix == 'f' ? (char)stored->suffix : 0,
             name[IMAGE_TARGET_NAME_SIZE];
        struct image_target target = {stored->architecture, suffix,
                                      stored->is_ptx ? IMAGE_CODE_PTX : IMAGE_CODE_SASS};
        image_summary_add(&summary, target);
        finding_add_line(diagnosis->report, &kernel->built_for, "%s", image_target_name(target, name));
    }
    enum image_fit fit = image_fit(&summary, capability_of(diagnosis, finding));
    kernel->runs_as = fit == IMAGE_NATIVE ? "native" : fit == IMAGE_FROM_PTX ? "ptx" : NULL;
}

const char *builds_library_text(const struct diagnosis_context *diagnosis, const struct finding *finding)
{
    const struct kernel_facts *kernel = &finding->kernel;
    const char *name = text_file_name(text_or_empty(kernel->library));
    return strstr(name, ".so")
               ? arena_printf(diagnosis->arena, "from %s%s%s", name, kernel->library_version ? " " : "",
                              text_or_empty(kernel->library_version))
               : NULL;
}

static void add_build(struct diagnosis_context *diagnosis, struct finding *finding)
{
    const struct kernel_facts *kernel = &finding->kernel;
    const char *targets = NULL;
    LIST_EACH (target, &kernel->built_for)
        targets = text_join(diagnosis->arena, targets, *target);
    if (targets)
        FACT(diagnosis, finding, "built%s%s for %s%s", kernel->toolkit ? " with CUDA " : "",
             text_or_empty(kernel->toolkit), targets,
             !kernel->runs_as          ? ""
             : *kernel->runs_as == 'n' ? "; runs as native code"
                                       : "; compiled from PTX at load");
}

/* Whether two versions, such as 12 and 12.8.90, differ in the major number or in a minor that both have. */
static bool versions_differ(const char *one, const char *other)
{
    char *one_rest, *other_rest;
    if (!one || !other)
        return false;
    return strtol(one, &one_rest, 10) != strtol(other, &other_rest, 10) ||
           (*one_rest == '.' && *other_rest == '.' &&
            strtol(one_rest + 1, NULL, 10) != strtol(other_rest + 1, NULL, 10));
}

/* Wheels bring copies of the same runtime under other names. The file of CUDA 11 is always named 11.0. */
static void flag_runtimes(struct diagnosis_context *diagnosis, struct finding *finding,
                          const text_list *runtimes)
{
    const char *first = NULL;
    LIST_EACH (path, runtimes) {
        const char *version = symbols_library_version(diagnosis->symbols, *path),
                   *suffix = strstr(text_file_name(*path), ".so.");
        version = version || !suffix ? version : suffix + strlen(".so.");
        version = version && strcmp(version, "11.0") == 0 ? "11" : version;
        if (versions_differ(first, version)) {
            NOTE(diagnosis, finding,
                 "The runtimes of CUDA %s and %s share this process. Mixed toolkits can make a fault come "
                 "and go.",
                 first, version);
            return;
        }
        first = first && (!version || strchr(first, '.')) ? first : version;
    }
}

static bool is_file(const char *path, const char *name)
{
    return text_starts_with(text_file_name(path), name);
}

/* The length of the prefix that a framework was installed into: its path up to lib/python. 0 if there is
 * none. */
static size_t environment_length(const char *framework)
{
    const char *end = framework ? strstr(framework, "/lib/python") : NULL;
    return end ? (size_t)(end - framework) + 1 : 0;
}

static void flag_libraries(struct diagnosis_context *diagnosis, struct finding *finding)
{
    text_list paths = {0}, runtimes = {0};
    const char *framework = NULL;
    uint32_t string;
    for (uint64_t id = 1; JOURNAL_GET(diagnosis->journal, SECTION_LIBRARIES, id, &string); id++) {
        const char *path = journal_get_text(diagnosis->journal, string);
        if (!path)
            continue;
        *LIST_ADD(diagnosis->arena, &paths) = path;
        if (is_file(path, "libcudart"))
            *LIST_ADD(diagnosis->arena, &runtimes) = path;
        if (is_file(path, "libtorch_cuda") || is_file(path, "libpaddle"))
            framework = path;
    }
    flag_runtimes(diagnosis, finding, &runtimes);
    size_t length = environment_length(framework);
    LIST_EACH (path, &paths)
        if (length && (is_file(*path, "libcudnn") || is_file(*path, "libcublas")) &&
            strncmp(*path, framework, length) != 0)
            NOTE(diagnosis, finding,
                 "%s is not from the framework's own installation, %.*s. If that has its own copy, check "
                 "LD_LIBRARY_PATH.",
                 *path, (int)length, framework);
}

void builds_explain(struct diagnosis_context *diagnosis, struct finding *finding)
{
    const struct kernel_facts *kernel = &finding->kernel;
    const char *old = old_build_sentence(diagnosis->arena, kernel->toolkit, finding->process.gpu_model,
                                         (int)capability_of(diagnosis, finding));
    enum finding_kind kind = finding->kind;
    if (old || kind == KIND_NO_KERNEL_IMAGE || kind == KIND_ILLEGAL_INSTRUCTION ||
        kind == KIND_LAUNCH_FAILURE)
        add_build(diagnosis, finding);
    if (old)
        NOTE(diagnosis, finding, "%s", old);
    flag_libraries(diagnosis, finding);
}
