"""Bugs that a guard page at a buffer's end does not explain are explained by one run, or by a hunt."""

import shutil

import pytest
from expectations import assert_at, assert_cause, assert_silent, headlines, line_of, prose
from machine import CUDA_SOURCES, CUFENCE, cuda_example
from pytorch_examples import Example

needs_triton = pytest.mark.needs("torch", "triton")
needs_sanitizer = pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="no compute-sanitizer")


def assert_found(outcome, kind, kernel=None, size=None):
    assert outcome.job.status == 1 and "SUMMARY: cufence:" in outcome.job.stdout, outcome.job.summary
    finding = outcome.findings[0]
    assert finding["kind"] == kind, headlines(outcome.findings)
    assert not kernel or kernel in finding["kernel"]["name"], headlines(outcome.findings)
    assert not size or finding["buffer"]["size"] == size
    return finding


@needs_triton
def test_pinned_buffer_refilled_early(runner):
    example = Example("pinned_refilled_early")
    assert_at(assert_cause(runner.run(example.job), "race", size=16384), example.line("row.copy_"))


@needs_triton
@pytest.mark.alone
def test_missing_wait_stream(runner):
    example = Example("missing_wait_stream")
    finding = assert_cause(runner.run(example.job), "race", "flag_ends", size=128)
    assert_at(finding, example.line("(16, 1)"))
    assert_at(finding["candidates"][0], example.line("fill_(7)"))


@needs_triton
def test_read_tens_of_mebibytes_out(runner):
    outcome = runner.run(Example("global_expert_id").job)
    assert assert_cause(outcome, "out-of-bounds", "first_row", "read", 8 << 20)["distance"] == 40 << 20


@needs_triton
def test_loop_shows_a_read_before_the_start(runner):
    outcome = runner.run([*Example("padding_index_read").job, "loop"])
    assert assert_cause(outcome, "out-of-bounds", "add_rows", "read", 8192)["distance"] < 0


@needs_triton
@pytest.mark.parametrize("setting", ["PYTORCH_NO_CUDA_MEMORY_CACHING=1", "CUFENCE_POOLS=uncached"])
def test_tail_tile_without_the_pool(runner, setting):
    outcome = runner.run(Example("fp8_tail_tile").job, env=dict([setting.split("=")]))
    assert_cause(outcome, "out-of-bounds", access="read", size=33408)


def test_paint_as_a_wide_index(runner):
    outcome = runner.run([cuda_example("wide_index")])
    assert assert_cause(outcome, "out-of-bounds", "pick_one", "read", 2400)["used_as"] == "index"


def test_hunt_for_the_source_of_a_wide_index(runner):
    finding = assert_found(runner.hunt([cuda_example("wide_index")]), "out-of-bounds", "pick_one", 2400)
    assert (finding["certainty"], finding["reach"]) == ("confirmed", 8)


def test_summary_lists_memory_of_the_kernels_own(runner):
    outcome = runner.run([cuda_example("own_memory")])
    assert_silent(outcome)
    first, second = outcome.job.stderr.splitlines()
    assert "2 unchecked" in first and "__device__ arrays (2), malloc in kernels" in second


@needs_triton
def test_hunt_for_a_read_before_the_start(runner):
    example = Example("padding_index_read")
    finding = assert_found(runner.hunt(example.job), "out-of-bounds", "add_rows", 8192)
    assert (finding["certainty"], finding["contents"], finding["reach_before"]) == (
        "confirmed",
        "captured",
        128,
    )
    assert finding["kernel"]["line"] == example.line("picked = ").number and "thread" in finding["kernel"]


@needs_triton
def test_hunt_for_an_unwritten_index(runner):
    example = Example("unwritten_block_table")
    finding = assert_found(runner.hunt(example.job), "uninitialized", "fetch_blocks", 1024)
    assert_at(finding["allocated"], example.line("table = make"))


@needs_triton
def test_hunt_for_unwritten_values(runner):
    example = Example("unwritten_cache_tail")
    finding = assert_found(runner.hunt(example.job), "uninitialized", size=32768)
    assert_at(finding["allocated"], example.line("cache = make"))
    assert "NaNs (should be 0): 64" in prose(finding)


@needs_triton
def test_hunt_replays_a_graphs_node_with_its_inputs(runner):
    example = Example("graph_padded_slot_write")
    finding = assert_found(runner.hunt(example.job), "out-of-bounds", "put_keys", 524288)
    assert (finding["certainty"], finding["contents"], finding["reach_before"]) == (
        "confirmed",
        "captured",
        128,
    )
    assert finding["node"] and finding["kernel"]["file"].endswith(example.path.name)


def test_hunt_for_a_tail_tile_in_the_slack(runner):
    finding = assert_found(runner.hunt([cuda_example("fp8_tail_tile")]), "out-of-bounds", size=33408)
    assert (finding["certainty"], finding["reach"]) == ("confirmed", 384)


@needs_sanitizer
def test_hunt_hands_shared_memory_to_the_sanitizer(runner):
    finding = assert_found(runner.hunt([cuda_example("shared_memory")]), "illegal-address", "reverse")
    assert (finding["certainty"], finding["checked_by"], finding["access"]) == (
        "confirmed",
        "compute-sanitizer",
        "write",
    )
    assert finding["kernel"]["line"] == line_of(CUDA_SOURCES / "shared_memory.cu", "* stride]").number


@needs_sanitizer
def test_confirm_hands_shared_memory_to_the_sanitizer(runner):
    assert "confirm --sanitizer" in prose(runner.run([cuda_example("shared_memory")]).findings[0])
    confirm = runner.spawn("confirm", [CUFENCE, "confirm", "--sanitizer", runner.journals]).wait()
    assert confirm.status == 1 and "compute-sanitizer saw this" in confirm.stdout, confirm.summary


@needs_sanitizer
@pytest.mark.parametrize("variant", ["race", "correct"])
def test_hunt_checks_a_named_kernel_for_races(runner, variant):
    outcome = runner.hunt([cuda_example("shared_memory"), variant], "--capture", "reverse")
    if variant == "race":
        assert_found(outcome, "race", "reverse")
    else:
        assert_silent(outcome)
        assert any("racecheck found nothing" in note for note in outcome.report["notes"])
