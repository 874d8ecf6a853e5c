#include "tests/confirm/modelled.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/replay/verdict/verdict.h"

#define ADDRESS UINT64_C(0x7f0000000000)

static struct report report;
static struct {
    const struct modelled_kernel *kernel;
    struct trials trials;
    unsigned faults;
} model;

void modelled_touch(struct modelled_run *run, int64_t offset, int64_t size)
{
    run->first = size > 0 ? MIN(run->first, offset) : run->first;
    run->end = size > 0 ? MAX(run->end, offset + size) : run->end;
}

static struct modelled_run run_kernel(const struct trial *trial)
{
    const struct modelled_kernel *kernel = model.kernel;
    const struct variation *variation = &trial->variation;
    uint32_t numbers[MODELLED_MOST_NUMBERS], grid[3];
    unsigned char *saved = calloc(1, kernel->saved_size + 1);
    for (size_t i = 0; i < MODELLED_MOST_NUMBERS; i++) {
        uint32_t number = kernel->numbers[i];
        numbers[i] = number == variation->size.from         ? variation->size.to
                     : number == variation->tile_count.from ? variation->tile_count.to
                                                            : number;
    }
    for (int axis = 0; axis < 3; axis++)
        grid[axis] = model.trials.launch->grid[axis] + (uint32_t)variation->blocks[axis];
    if (kernel->saved && !trial->patterned)
        memcpy(saved, kernel->saved, kernel->saved_size);
    if (trial->edit.width && trial->edit.buffer == 1)
        edit_apply(&trial->edit, saved, 0, kernel->saved_size);
    struct modelled_run run = {numbers, grid, saved, INT64_MAX, INT64_MIN};
    kernel->run(&run);
    free(saved);
    return (struct modelled_run){.first = run.first, .end = run.end};
}

static struct trial_result run_reference(const struct reference_tile *job)
{
    uint64_t end = job->base + job->element * ((roundup(job->rows, job->tile_rows) - 1) * job->leading +
                                               roundup(job->columns, job->tile_columns));
    return job->masked ? (struct trial_result){0}
                       : (struct trial_result){.written_end = end, .written_past = end - model.kernel->size};
}

static struct trial_result answer(const struct trial *trial)
{
    if (trial->reference.element)
        return run_reference(&trial->reference);
    const struct modelled_kernel *kernel = model.kernel;
    struct modelled_run run = run_kernel(trial);
    struct trial_result result = {.seconds = 1e-4};
    int64_t size = (int64_t)kernel->size, padding = trials_padding(&model.trials, 0);
    int64_t room[SIDE_COUNT] = {roundup(size, TRIAL_PAGE) - size + padding, padding};
    if (trial->guarded && trial->buffer == 0) {
        room[trial->side] = trial->margin;
        if (reach_align(model.trials.launch->buffers.items, trial->side, trial->margin, kernel->width) !=
            trial->margin)
            result.status = TRIAL_MISALIGNED;
    }
    if (!result.status && (run.end > size + room[SIDE_END] || run.first < -room[SIDE_START]))
        result.status = TRIAL_UNMAPPED;
    model.faults += result.status != TRIAL_CLEAN;
    if (!result.status && trial->painted && trial->buffer == 0 && kernel->writes) {
        result.written_end = run.end > (trial->painted_over ? 0 : size) ? (uint64_t)run.end : 0;
        result.written_past = run.end > size ? (uint64_t)(run.end - size) : 0;
        result.written_before = run.first < 0 ? (uint64_t)-run.first : 0;
    }
    return result;
}

static struct launch launch_of(const struct modelled_kernel *kernel)
{
    static struct {
        uint64_t pointers[2];
        uint32_t numbers[MODELLED_MOST_NUMBERS];
    } parameters = {.pointers = {ADDRESS, ADDRESS + (1 << 30)}};
    static struct journal_parameter layout[] = {{0, 8}, {8, 8}, {16, sizeof parameters.numbers}};
    memcpy(parameters.numbers, kernel->numbers, sizeof parameters.numbers);
    struct launch launch = {kernel->symbol ? kernel->symbol : "kernel",
                            .grid = {MAX(kernel->grid[0], 1), MAX(kernel->grid[1], 1), 1},
                            .block = {128, 1, 1},
                            .cluster = {MAX(kernel->cluster, 1), 1, 1},
                            .parameters = (const unsigned char *)&parameters,
                            .parameter_size = sizeof parameters,
                            .layout = {layout, 3}};
    *LIST_ADD(&report.arena, &launch.buffers) =
        (struct launch_buffer){ADDRESS, kernel->size, .known.dtype = kernel->dtype};
    *LIST_ADD(&report.arena, &launch.buffers) =
        (struct launch_buffer){parameters.pointers[1], MAX(kernel->saved_size, 1), kernel->saved,
                               .known = {.parameter = "ids", .dtype = kernel->saved_dtype}};
    return launch;
}

struct modelled_outcome modelled_confirm(const struct modelled_kernel *kernel)
{
    static struct replay_candidate candidate;
    candidate = (struct replay_candidate){.launch = launch_of(kernel)};
    model.kernel = kernel;
    model.trials = (struct trials){&candidate.launch, .model = answer};
    model.faults = 0;
    candidate.launch.fault =
        (struct job_fault){KIND_OUT_OF_BOUNDS, 0, run_kernel(&(struct trial){0}).first < 0 ? -1 : 0};
    struct experiment experiment = experiment_run(&report.arena, &model.trials);
    verdict_write(&report, &candidate, &experiment);
    const char *prose = "";
    LIST_EACH (line, &candidate.finding.notes)
        prose = arena_printf(&report.arena, "%s%s\n", prose, *line);
    LIST_EACH (line, &candidate.finding.next)
        prose = arena_printf(&report.arena, "%sNext: %s\n", prose, *line);
    return (struct modelled_outcome){candidate.finding, prose, model.faults};
}
