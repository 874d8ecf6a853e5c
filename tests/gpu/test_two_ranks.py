"""Two real NCCL ranks that share the GPU. The job skips itself unless PyTorch has NCCL 2.30 or later."""

import json

import pytest
from expectations import assert_at, assert_cause, assert_silent, line_of
from machine import JOBS
from running import python

pytestmark = pytest.mark.needs("torch")

SOURCE = JOBS / "two_ranks.py"


def ranks(scenario, stem="checked"):
    return python(JOBS / "launch_two.py", *python(SOURCE, scenario, stem))


@pytest.fixture(autouse=True)
def show_output(runner):
    """A failure may lie in either rank, and so before the part that a summary shows."""
    yield
    for process in runner.processes:
        print(f"{process.stem.name}:\n{process.stdout[:2500]}\n{process.stderr[:6000]}")


def victims(report):
    return [process.get("rank") for process in report.get("victims", [])]


@pytest.mark.parametrize(
    "scenario", ["ddp", "fsdp2", "registered_tensors", "registered_pool", "captured_all_reduce"]
)
def test_matches_native(runner, scenario):
    checked, native = runner.start(ranks(scenario)), runner.spawn("native", ranks(scenario, "native"))
    assert native.wait().status == 0, f"the job fails without cufence\n{native.summary}"
    outcome = runner.finish(checked)
    assert_silent(outcome)
    assert outcome.report["coverage"]["guarded"] > 0
    for rank in 0, 1:
        result, right = (
            json.loads((runner.folder / f"{stem}-{rank}.json").read_text()) for stem in ("checked", "native")
        )
        assert right and result == pytest.approx(right, rel=1e-4), f"rank {rank}"


def test_overrun_is_named_and_the_other_rank_is_its_victim(runner):
    outcome = runner.run(ranks("overrun"))
    finding = assert_cause(outcome, "out-of-bounds", "FillFunctor", "write", 16_000)
    assert (finding["process"]["rank"], victims(outcome.report), len(outcome.findings)) == (1, [0], 1)
    assert_at(finding, line_of(SOURCE, "torch.as_tensor("))
    assert_at(finding["allocated"], line_of(SOURCE, "short = "))


def test_absent_rank_is_told_from_the_one_that_waits(runner):
    job = runner.start(ranks("absent"), "--hang", "2")
    if job.wait_for("stderr", "rank 0 has met|need NCCL", seconds=60)[0] == "need NCCL":
        job.wait()
    # A slow start may raise an alarm too, which is taken back.
    job.wait_for("stderr", r"(?s)SUMMARY: cufence: hang, ncclDevKernel(?!.*that was no hang)")
    while_running = runner.report(name="report-while-running")
    (runner.folder / "give-up").touch()
    for report in while_running, runner.finish(job).report:
        found = [(each["kind"], each.get("role"), each["process"]["rank"]) for each in report["findings"]]
        assert (found, victims(report)) == ([("hang", "never-arrived", 1)], [0])
    assert "this rank never arrived" in job.stderr, job.summary
