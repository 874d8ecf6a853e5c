"""Programs on the CUDA runtime: examples/cuda."""

import os
import re
import shutil
import signal
import time

import pytest
from expectations import (
    EXIT_FINDING,
    assert_cause,
    assert_right_values,
    assert_silent,
    headlines,
    line_of,
    lines,
    prose,
)
from machine import CUDA_SOURCES, cuda_example, gpu

OVERRUN = ("out-of-bounds", "increment", "read", 4608)


def assert_called_at(trace, name, fragment):
    """At any depth: a launch goes through a host function that nvcc puts on the kernel's own lines."""
    assert line_of(CUDA_SOURCES / f"{name}.cu", fragment) in lines(trace, "native")


@pytest.mark.parametrize("name", ["overrun", "overrun_ptx", "per_thread_stream", "two_contexts", "spin"])
def test_twin(runner, name):
    outcome = runner.run([cuda_example(name), "correct"])
    assert_silent(outcome)
    assert_right_values(outcome.job)


def test_overrun(runner):
    outcome = runner.run([cuda_example("overrun")])
    finding = assert_cause(outcome, *OVERRUN)
    assert (finding["distance"], finding["buffer"]["argument"]) == (0, 0)
    assert (finding["kernel"]["grid"], finding["kernel"]["block_size"]) == ([5, 1, 1], [256, 1, 1])
    assert outcome.job.status == 1 and "CUDA error 700" in outcome.job.stderr
    assert_called_at(finding.get("allocated"), "overrun", "cudaMalloc(")
    assert_called_at(finding, "overrun", "increment<<<")
    assert finding["kernel"]["runs_as"] == ("native" if gpu().architecture < 100 else "ptx")


def test_per_thread_default_stream(runner):
    outcome = runner.run([cuda_example("per_thread_stream")])
    finding = assert_cause(outcome, "out-of-bounds", "fill", "write", 8192)
    assert_called_at(finding, "per_thread_stream", "fill<<<")


def test_ptx_only_kernel_is_compiled_at_load(runner):
    kernel = assert_cause(runner.run([cuda_example("overrun_ptx")]), *OVERRUN)["kernel"]
    assert (kernel["runs_as"], kernel["built_for"]) == ("ptx", ["compute_80"])


def test_sm80_only_kernel_has_no_image(runner):
    if gpu().architecture < 90:
        pytest.skip("this GPU runs sm_80 code")
    outcome = runner.run([cuda_example("overrun_sm80"), "correct"])
    finding = assert_cause(outcome, "no-kernel-image")
    assert "CUDA error 209" in outcome.job.stderr
    assert finding["kernel"]["built_for"] == ["sm_80"]
    assert f"sm_{gpu().architecture}" in "\n".join(finding["next"]), prose(finding)


def test_function_on_the_stream_of_another_context(runner):
    native = runner.spawn("native", [cuda_example("two_contexts")]).wait()
    assert "CUDA error 400" in native.stderr, native.summary
    outcome = runner.run([cuda_example("two_contexts")])
    assert_cause(outcome, "wrong-device", "add_one")
    assert len(outcome.findings) == 1 and "CUDA error 400" in outcome.job.stderr


def test_one_faulty_process_of_four(runner):
    script = 'for rank in 0 1 3; do RANK=$rank "$0" correct & done; RANK=2 "$0"; wait'
    outcome = runner.run(["sh", "-c", script, cuda_example("overrun")])
    finding = assert_cause(outcome, *OVERRUN)
    assert finding["process"]["rank"] == 2 and finding["source"].endswith("-rank2")
    assert len(outcome.findings) == 1 and "also_in" not in finding
    assert outcome.job.stdout.count("(should be 1.0): 1.0") == 3
    assert outcome.job.status == EXIT_FINDING


def test_core_dump_agrees_with_cuda_gdb(runner):
    outcome = runner.run([cuda_example("overrun")], "--core", "on")
    (dump,) = runner.journals.glob("*.core")
    debugger = shutil.which("cuda-gdb")
    if debugger:
        session = runner.spawn("cuda-gdb", [debugger, "-batch", "-ex", f"target cudacore {dump}"]).wait()

    joined = assert_cause(outcome, *OVERRUN)["kernel"]
    assert (joined["block"], joined["thread"]) == ([4, 0, 0], [128, 0, 0])
    lone_dump = shutil.copy(dump, runner.folder / "lone.core")
    alone = runner.report(lone_dump, "report-of-dump")["findings"][0]["kernel"]
    assert "increment" in alone["name"]
    assert (alone["block"], alone["thread"]) == (joined["block"], joined["thread"])

    if not debugger:
        pytest.skip("cuda-gdb is not installed")
    focus = re.search(r"block \((\d+),(\d+),(\d+)\), thread \((\d+),(\d+),(\d+)\)", session.stdout)
    assert focus, session.summary
    assert [int(number) for number in focus.groups()] == alone["block"] + alone["thread"]


def kill_when_spinning(job, seconds):
    pid = int(job.wait_for("stdout", r"process (\d+) is waiting").group(1))
    time.sleep(seconds)
    os.kill(pid, signal.SIGKILL)
    assert job.wait().status in (128 + signal.SIGKILL, -signal.SIGKILL), job.summary


def assert_spinning(report):
    assert [finding["kind"] for finding in report["findings"]] == ["hang"], headlines(report["findings"])
    assert "wait_for_flag" in report["findings"][0]["kernel"]["name"]
    assert_called_at(report["findings"][0], "spin", "wait_for_flag<<<")


@pytest.mark.alone
def test_spinning_kernel_is_named_after_a_kill(runner):
    kill_when_spinning(runner.start([cuda_example("spin")]), 2)
    assert_spinning(runner.report())


@pytest.mark.alone
@pytest.mark.parametrize("options", [[], ["--evidence", "record"]], ids=["default", "without-marks"])
def test_spinning_kernel_is_named_by_the_hang_option(runner, options):
    job = runner.start([cuda_example("spin")], "--hang", "1", *options)
    job.wait_for("stderr", r"SUMMARY: cufence: hang.*wait_for_flag", seconds=10)
    while_running = runner.report(name="report-while-running")
    kill_when_spinning(job, 0)
    assert_spinning(while_running)
    assert_spinning(runner.report())


@pytest.mark.alone
def test_race_of_a_programmatic_dependent_launch_still_shows(runner):
    job = [cuda_example("early_launch")]
    natively = int(runner.spawn("native", job).wait().stdout.split()[0])
    outcome = runner.run(job)
    assert_silent(outcome)
    assert natively >= 8 and int(outcome.job.stdout.split()[0]) >= natively - 1
    assert runner.run([*job, "correct"]).job.stdout.startswith("0 of")


def test_launch_blocking_keeps_the_name_of_the_kernel(runner):
    assert_cause(runner.run([cuda_example("overrun")], env={"CUDA_LAUNCH_BLOCKING": 1}), *OVERRUN)
