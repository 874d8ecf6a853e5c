/* Turning the records of one journal into findings: the context that all files of this folder share, and
 * their functions. */
#pragma once

#include "tools/model/finding.h"
#include "tools/readers/core/core.h"
#include "tools/readers/journal/symbols.h"
#include "tools/text/text.h"

struct diagnosis_context {
    struct report *report;
    struct arena *arena;
    const struct journal *journal;
    struct symbols *symbols;
    const char *path;
    bool alive;              /* the journal's process is still running */
    const struct core *core; /* the core dump beside the journal, or NULL */
    const char *core_path;
    unsigned damage_traced; /* findings of damage whose writer's arguments have been traced back */
    struct {
        uint64_t number, ordinal;
    } counted; /* the ring's number of a launch, and how many the summary would have counted by then */
};

/* A launch, a copy, or one node of a launched graph. */
struct work {
    struct journal_launch launch;            /* what was submitted; for a node, its graph */
    struct journal_launch self;              /* the node; else the same as `launch` */
    const unsigned char *bytes;              /* its parameters; NULL if the journal no longer has them */
    LIST(struct journal_buffer) own_buffers; /* those of private pools that it was given */
};
typedef LIST(struct work) work_list;

/* Each adds a formatted line to that list of the finding. */
#define FACT(diagnosis, finding, ...) finding_add_line((diagnosis)->report, &(finding)->facts, __VA_ARGS__)
#define NOTE(diagnosis, finding, ...) finding_add_line((diagnosis)->report, &(finding)->notes, __VA_ARGS__)
#define NEXT(diagnosis, finding, ...) finding_add_line((diagnosis)->report, &(finding)->next, __VA_ARGS__)

/* describe.c: from records to the parts of a finding */

struct finding *describe_finding(struct diagnosis_context *diagnosis, enum finding_kind kind,
                                 enum certainty certainty, const struct journal_evidence *evidence);
struct process_facts describe_process(const struct diagnosis_context *diagnosis);
/* The device of a context, or -1. */
int describe_device_of(const struct diagnosis_context *diagnosis, uint32_t context);
void describe_gpu(struct diagnosis_context *diagnosis, struct finding *finding, int device);
/* With `brief`, native frames are left out where there are Python ones. */
struct trace describe_site(struct diagnosis_context *diagnosis, uint32_t site, bool brief);
/* "model.py:41", as a suppression has it. */
const char *describe_place(const struct diagnosis_context *diagnosis, uint32_t site);
enum access describe_access(uint32_t access);
void describe_detail(struct diagnosis_context *diagnosis, struct finding *finding, const char *key,
                     const char *text);
void describe_number(struct diagnosis_context *diagnosis, struct finding *finding, const char *key,
                     int64_t number);
/* Sets the line that suppresses the finding. */
void describe_suppression(struct diagnosis_context *diagnosis, struct finding *finding, uint32_t site);

/* work.c: launches and their arguments */

/* The work that the library copied into the journal with this evidence. */
work_list work_kept(const struct diagnosis_context *diagnosis, const struct journal_evidence *evidence);
/* Unfinished launches, oldest first: each stream's first unless that is lost, or with `all` the newest few
 * dozen and one of each other kernel. */
work_list work_pending(const struct diagnosis_context *diagnosis, bool all);
/* Whether the journal has lost unfinished launches, of a stream other than those of the known first ones. */
bool work_is_lost(const struct diagnosis_context *diagnosis, const work_list *known);
/* Whether the work waits for other work in the list. */
bool work_is_blocked(const struct work *work, const work_list *list);
bool work_is_collective(const struct diagnosis_context *diagnosis, const struct work *work);
/* Whether the faulting instruction lies in the work's kernel. */
bool work_holds_pc(const struct work *work, const struct journal_evidence *evidence);
/* The kernel's mangled name; NULL for a copy or an unknown kernel. */
const char *work_symbol(const struct diagnosis_context *diagnosis, const struct work *work);
/* The short name of its kernel or call. */
const char *work_name(const struct diagnosis_context *diagnosis, const struct work *work);
/* The 8-byte words of its parameters; a copy has its two addresses. */
size_t work_word_count(const struct work *work);
uint64_t work_word(const struct work *work, size_t index);
/* The number of the parameter that holds this word, or -1 with a size of 0. */
int work_argument_of(const struct diagnosis_context *diagnosis, const struct work *work, size_t index,
                     struct journal_parameter *parameter);
/* Whether a word of the parameters points into the buffer, or to its end. */
bool work_references(const struct work *work, const struct journal_buffer *buffer);
/* The work's own buffer that shares memory with this one, or NULL. */
const struct journal_buffer *work_own_buffer(const struct work *work, const struct journal_buffer *buffer);
bool work_is_blamed(const struct work *work, const struct finding *finding);

/* blame.c */

/* A site of the work: its own, or that of its graph's launch. */
struct trace blame_trace(struct diagnosis_context *diagnosis, const struct work *work, uint32_t site);
/* Makes the work the finding's kernel or call, with its grid, block, stream and source lines. */
void work_blame(struct diagnosis_context *diagnosis, struct finding *finding, const struct work *work);
void work_list_as_candidates(struct diagnosis_context *diagnosis, struct finding *finding,
                             const work_list *list);

/* builds.c: what the code was built for */

/* The bytes of an image, if the journal has them. */
const struct trailer_entry *builds_image(const struct diagnosis_context *diagnosis, uint32_t image);
void builds_describe(struct diagnosis_context *diagnosis, struct finding *finding, uint32_t image);
/* "from libtorch_cuda.so 2.11.0"; NULL unless the kernel came with a shared library. */
const char *builds_library_text(const struct diagnosis_context *diagnosis, const struct finding *finding);
/* Adds how the kernel was built where that may matter, and flags an old or mixed toolkit. */
void builds_explain(struct diagnosis_context *diagnosis, struct finding *finding);

/* One function for each kind of evidence. */

void fault_diagnose(struct diagnosis_context *diagnosis, const struct journal_evidence *evidence);
void damage_diagnose(struct diagnosis_context *diagnosis, const struct journal_evidence *evidence);
void misuse_bad_copy(struct diagnosis_context *diagnosis, const struct journal_evidence *evidence);
void misuse_bad_free(struct diagnosis_context *diagnosis, const struct journal_evidence *evidence);
void misuse_changed_source(struct diagnosis_context *diagnosis, const struct journal_evidence *evidence);
void misuse_leak(struct diagnosis_context *diagnosis, const struct journal_evidence *evidence);
void refusal_diagnose(struct diagnosis_context *diagnosis, const struct journal_evidence *evidence);
/* `evidence` is NULL for a job that is running or was killed. */
void hang_diagnose(struct diagnosis_context *diagnosis, const struct journal_evidence *evidence);

/* lifetime.c and placement.c: explanations that several kinds of evidence share */

void lifetime_explain(struct diagnosis_context *diagnosis, struct finding *finding,
                      const struct journal_buffer *buffer, const struct work *work);
void placement_explain(struct diagnosis_context *diagnosis, struct finding *finding,
                       const struct journal_buffer *buffer, const struct work *work);
/* Whether the buffer is on another device than the work, which has no access to it. */
bool placement_is_wrong(const struct diagnosis_context *diagnosis, const struct journal_buffer *buffer,
                        const struct work *work);
/* "GPU 4 (NVIDIA H100, entry 4 of CUDA_VISIBLE_DEVICES)" */
const char *placement_gpu_text(const struct diagnosis_context *diagnosis, int device);
