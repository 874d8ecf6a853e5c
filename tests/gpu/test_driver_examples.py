"""The programs that the other suites run on the simulated driver behave the same on the real one."""

import pytest
from expectations import EXIT_FINDING, assert_cause, assert_silent
from machine import BUILD, ROOT, built, gpu

# name: kind, access
BUGS = {
    "write_past_end": ("out-of-bounds", "write"),
    "read_past_end": ("out-of-bounds", "read"),
    "write_before_start": ("out-of-bounds", "write"),
    "write_in_slack": ("out-of-bounds", "write"),
    "copy_past_end": ("out-of-bounds", None),
    "wrapped_index": ("out-of-bounds", None),
    "stray_index": ("out-of-bounds", "read"),
    "use_after_free": ("use-after-free", None),
    "missing_record_stream": ("use-after-free", None),
    "graph_input_freed": ("use-after-free", None),
    "double_free": ("invalid-free", None),
    "interior_free": ("invalid-free", None),
    "null_pointer": ("illegal-address", None),
    "host_pointer": ("host-pointer", None),
    "misaligned": ("misaligned", None),
    "failed_assert": ("device-assert", None),
    "invalid_launch": ("invalid-launch", None),
    "wrong_device": ("wrong-device", None),
    "worker_on_device_zero": ("wrong-device", None),
}
RACES = {"missing_record_stream"}
UNNOTICED_BY_THE_JOB = {"write_before_start", "write_in_slack"}


def example(name):
    return built(f"examples/driver/{name}")


ALONE = [
    "jobs/test_waits",
    "jobs/test_as_driver",
    "jobs/test_naming",
    "jobs/test_races",
    "differential/test_differential",
]


@pytest.mark.parametrize(
    "suite",
    [
        "jobs/test_matrix",
        "jobs/test_hidden",
        *(pytest.param(name, marks=pytest.mark.alone) for name in ALONE),
    ],
)
def test_check_suite(runner, suite):
    env = {"CUFENCE_TEST_DRIVER": "real", "CUFENCE_TEST_BUILD": BUILD, "CUFENCE_TEST_FAULTS": 200}
    process = runner.spawn("suite", [built(f"tests/{suite}")], env, cwd=ROOT).wait()
    assert process.status == 0, process.summary


def test_driver_behaves_as_the_simulator_does(runner):
    process = runner.spawn("conformance", [built("tests/driver/conformance")]).wait()
    assert process.status == 0, process.summary


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.alone] if name in RACES else []) for name in BUGS]
)
def test_bug(runner, name):
    kind, access = BUGS[name]
    outcome = runner.run([example(name)])
    if kind == "host-pointer" and gpu().reads_pageable_memory and outcome.job.status == 0:
        pytest.skip("this GPU reads pageable memory")
    finding = assert_cause(outcome, kind, access=access)
    if name in UNNOTICED_BY_THE_JOB:
        assert (outcome.job.status, finding["evidence"]) == (EXIT_FINDING, "redzone")


@pytest.mark.parametrize("name", [*BUGS, "spin"])
def test_twin(runner, name):
    assert_silent(runner.run([example(name), "correct"]))


def test_guard_before_turns_an_underrun_into_a_fault(runner):
    outcome = runner.run([example("write_before_start")], "--guard", "before")
    finding = assert_cause(outcome, "out-of-bounds", access="write")
    assert finding["distance"] < 0 and finding["evidence"] == "fault-record"


def test_strict_mode_names_the_kernel_that_damaged_a_redzone(runner):
    outcome = runner.run([example("write_in_slack")], "--mode", "strict")
    finding = assert_cause(outcome, "out-of-bounds", access="write")
    assert finding["kernel"]["name"] and finding["certainty"] == "observed"


def test_leak(runner):
    findings = runner.run([example("leak")], "--leaks", "on").findings
    assert {finding["kind"] for finding in findings} == {"leak"}


def test_leak_twin(runner):
    assert_silent(runner.run([example("leak"), "correct"], "--leaks", "on"))
