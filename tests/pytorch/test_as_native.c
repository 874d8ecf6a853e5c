/* With cufence behind PyTorch's allocator, a correct program sees what it sees without cufence. */
#include "tests/pytorch/release.h"

#define SMALL "CUFENCE_SIM_MEMORY=1G"
#define TWO "CUFENCE_SIM_DEVICES=2"
#define EXPANDABLE "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"
#define STRICT "CUFENCE_MODE=strict"
/* With so little, tensors in a private pool must share slots. */
#define TIGHT "CUFENCE_BUDGET=64M"

static const struct {
    int since; /* the first minor version that has the feature */
    struct release_job job;
    const char *prints; /* shows that the scenario met what it is about */
} cases[] = {
    {1, {NULL, "eager tensors"}, "backend: native"},
    {1, {STRICT, "eager tensors"}, "backend: native"},
    {1, {NULL, "eager raw"}, "allocations: 0 now, 4 at most"},
    {1, {NULL, "eager size_zero"}, "allocations: 1 now, 1 at most"},
    {1, {NULL, "eager threads"}, "0 blocks"},
    {1, {NULL, "eager thread_without_context"}, "has no context"},
    {1, {NULL, "eager free_in_child"}, "the child has freed it"},
    {1, {NULL, "eager record_stream"}, "4096 pending"},
    {9, {NULL, "eager record_stream generic"}, "4096 pending"},
    {1, {NULL, "eager record_foreign"}, ": 2097152 free"},
    {1, {NULL, "eager destroyed_stream"}, "segments: 0 now, 2 at most"},
    {6, {NULL, "eager disabled"}, "allocations: 0 now, 2 at most, 3 in all"},

    {1, {SMALL, "memory empty_cache"}, "cached: 640 MiB in use"},
    {1, {SMALL, "memory too_large"}, "CUDA out of memory. Tried to allocate 600.00 MiB"},
    {1, {SMALL, "memory over_fraction"}, "observer: device 0 lacks 104857600 bytes"},
    {1, {SMALL, "memory full_with_cached_block"}, "after the error: 1 blocks"},

    {1, {EXPANDABLE, "eager tensors"}, "expandable"},
    {1, {EXPANDABLE, "eager record_stream"}, "4096 pending"},
    {1, {EXPANDABLE, "pools shared"}, "output"},
    {1, {EXPANDABLE " " TWO, "devices peer_access"}, "read by device 1"},
    {1, {EXPANDABLE " " SMALL, "memory too_large"}, "CUDA out of memory"},
    {1, {EXPANDABLE " " SMALL, "memory fragmented"}, "the large tensor fits"},
    {1, {SMALL, "memory fragmented"}, "the large tensor does not fit"},
    {1, {NULL, "memory switch_to_expandable"}, "expandable"},

    {1, {NULL, "queries profiler"}, "profiler: -4096 bytes"},
    {1, {NULL, "queries history"}, "3145728 bytes"},
    {12, {NULL, "queries context_for_pointer"}, "context 1\ncontext 2\n"},
    {13, {NULL, "queries allocate_at_address"}, "with the sum 15000"},
    {13, {NULL, "queries allocate_at_address in_graph"}, "with the sum 20000"},
    {13, {NULL, "queries allocate_at_address after_others"}, "with the sum 15000"},
    {13, {TIGHT, "queries allocate_at_address_in_pool"}, "with the sum 20000"},
    {14, {NULL, "queries annotate"}, "weights"},
    {16, {NULL, "queries stream_info"}, "its own stream, captured, private pool"},

    {1, {NULL, "pools temporaries"}, "output: 4004 bytes with the sum 12012"},
    {1, {NULL, "pools.so temporaries"}, "output: 4004 bytes with the sum 12012"},
    {1, {NULL, "pools shared"}, "output"},
    {1, {TIGHT, "pools shared"}, "output"},
    {1, {TIGHT " " STRICT, "pools shared"}, "output"},
    {1, {NULL, "pools borrowed"}, "given to a copy: 3 to 3"},
    {1, {TIGHT, "pools borrowed"}, "given to a copy: 3 to 3"},
    {1, {TIGHT " " STRICT, "pools borrowed"}, "given to a copy: 3 to 3"},
    {1, {TIGHT, "pools record_stream_in_capture"}, "output: 4096 bytes with the sum 4096"},
    {11,
     {TIGHT " PYTORCH_CUDA_ALLOC_CONF=graph_capture_record_stream_reuse:True",
      "pools record_stream_in_capture"},
     "output: 4096 bytes with the sum 4096"},
    {1, {NULL, "pools capture_without_pool"}, "pool 0.0"},
    {1, {NULL, "pools eager_beside_capture"}, "pool 1.0"},
    {1, {NULL, "pools pool_without_capture"}, "pool 1.0"},
    {1, {NULL, "pools release"}, "with nothing: 0 MiB in use, 0 MiB mapped"},
    {1, {NULL, "pools checkpoints"}, "2 freed, 2 restored"},
    {1, {TIGHT, "pools checkpoints"}, "2 freed, 2 restored"},

    {1, {TWO, "devices copies"}, "on device 1: 4000 bytes with the sum 12000"},
    {1, {TWO " CUFENCE_SIM_PEERS=none", "devices copies"}, "on device 1: 4000 bytes with the sum 12000"},
    {1, {TWO, "devices peer_access"}, "read by device 1"},
    {1, {TWO " " TIGHT, "devices pool_on_each"}, "output: 4000 bytes with the sum 8000"},

    {5, {NULL, "sharing by_handle"}, "in the owner: 4004 bytes with the sum 28028"},
    {5, {TIGHT, "sharing by_handle captured"}, "in the owner: 4004 bytes with the sum 28028"},
    {1, {NULL, "sharing by_base"}, "in the owner: 4004 bytes with the sum 28028"},
    {1, {SMALL, "sharing by_base crowded"}, "in the owner: 20000004 bytes with the sum 140000028"},
    {1, {TIGHT, "sharing by_base captured"}, "in the owner: 4004 bytes with the sum 28028"},
    {1, {TIGHT, "sharing by_range captured"}, "in the owner: 4004 bytes with the sum 28028"},
};

START_TEST(a_correct_program_sees_no_difference)
{
    int row = release_row(_i);
    struct job job = release_assert_as_native(release_of(_i), cases[row].job);
    ck_assert_msg(strstr(job.outcome.out, cases[row].prints), "%s\nprinted no \"%s\" in:\n%.2500s",
                  job.command, cases[row].prints, job.outcome.out);
    ck_assert_contains(release_notes(&job), NOTE_STOOD_BEHIND);
    ck_assert_int_gt(json_number_at(job.report, "coverage.guarded"), 0);
    /* A process counts the memory that it has opened from another as unchecked. */
    int opened = strstr(cases[row].job.command, "sharing") ? 1 : 0;
    job_assert_claims(&job, job.report, TEXT("coverage.unchecked=%d", opened));
}
END_TEST

START_TEST(a_pool_with_its_own_allocator_passes_through)
{
    struct job job =
        release_assert_as_native(release_of(_i), (struct release_job){NULL, "pools own_allocator"});
    ck_assert_contains(job.outcome.out, "the pool's allocator is asked");
    ck_assert_contains(release_notes(&job), "MemPool");
    ck_assert_int_gt(json_number_at(job.report, "coverage.guarded"), 0);
    job_assert_claims(&job, job.report, "coverage.unchecked=2");
}
END_TEST

/* With this variable, reading freed memory crashes the native run. */
START_TEST(a_destructor_that_natively_survives_by_luck_survives)
{
    struct job job =
        release_run(release_of(_i), (struct release_job){"MALLOC_PERTURB_=165", "eager check_at_exit"});
    job_assert_ending(&job, 0, 0);
}
END_TEST

void suite_fill(TCase *tests)
{
    release_add_missing(tests);
    for (int row = 0; row < COUNT(cases); row++)
        release_add_test(tests, a_correct_program_sees_no_difference, row, cases[row].since, RELEASE_NEWEST);
    release_add_test(tests, a_pool_with_its_own_allocator_passes_through, 0, 5, RELEASE_NEWEST);
    release_add_test(tests, a_destructor_that_natively_survives_by_luck_survives, 0, 1, RELEASE_NEWEST);
}
