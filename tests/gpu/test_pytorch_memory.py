"""PyTorch's view of memory stays true, and cufence's own use of it stays within the budget."""

import json

import pytest
from expectations import EXIT_FINDING, assert_at, assert_cause, assert_silent, line_of
from machine import JOBS
from running import python

pytestmark = pytest.mark.needs("torch")
MIB = 1 << 20


def printed(outcome):
    assert outcome.job.stdout.strip(), outcome.job.summary
    return json.loads(outcome.job.stdout.splitlines()[-1])


def probe(runner, what, *options, env=None):
    outcome = runner.run(python(JOBS / "allocator.py", what), *options, env=env)
    assert_silent(outcome)
    return printed(outcome)


def test_memory_allocated(runner):
    seen = probe(runner, "statistics")
    assert seen["backend"] == "native"
    assert seen["while_alive"] == pytest.approx(seen["size"], abs=512)
    assert seen["after_free"] == 0
    assert seen["peak"] >= seen["size"]


@pytest.mark.parametrize(
    ("variable", "setting", "backend"),
    [
        ("PYTORCH_CUDA_ALLOC_CONF", "max_split_size_mb:128", "native"),
        ("PYTORCH_ALLOC_CONF", "expandable_segments:True", "native"),
        ("PYTORCH_CUDA_ALLOC_CONF", "backend:cudaMallocAsync", "cudaMallocAsync"),
    ],
)
def test_own_allocator_settings_are_kept(runner, variable, setting, backend):
    seen = probe(runner, "statistics", env={variable: setting})
    assert seen["backend"] == backend
    assert seen["settings"] and all(setting in value for value in seen["settings"])


@pytest.mark.alone
def test_out_of_memory_and_recovery(runner):
    seen = probe(runner, "exhaustion")
    assert 0 < seen["free_before"] <= seen["total"]
    assert seen["held"] > 0.9 * seen["free_before"] - seen["block"]
    assert seen["free_when_full"] < 0.1 * seen["total"] + seen["block"]
    assert seen["allocated_after"] == 0
    assert seen["free_after"] > 0.9 * seen["free_before"]
    assert seen["last_byte"] == 7


@pytest.mark.alone
def test_100_000_small_tensors(runner):
    script = JOBS / "small_tensors.py"
    outcome = runner.run(python(script))
    seen = printed(outcome)
    # Beside the budget, which pays for page rounding, each packed tensor has its redzones.
    packed = seen["count"] * (seen["size"] + 2048)
    assert seen["count"] * seen["size"] <= seen["growth"] <= 512 * MIB + packed + 64 * MIB
    finding = assert_cause(outcome, "out-of-bounds", access="write", size=seen["size"])
    assert finding["buffer"]["address"] == hex(seen["victim"])
    assert 0 <= finding["distance"] < 4  # a written byte may equal the paint
    assert_at(finding.get("allocated"), line_of(script, "tensors = "))
    assert outcome.report["coverage"]["guarded"] > 0
    assert outcome.report["coverage"]["redzoned"] > seen["count"] / 2
    assert outcome.job.status == (EXIT_FINDING if finding["evidence"] == "redzone" else 1)


@pytest.mark.alone
def test_job_that_nearly_fills_the_gpu(runner):
    outcome = runner.run(python(JOBS / "allocator.py", "nearly_full"))
    assert_silent(outcome)
    assert printed(outcome)["sum"] == 7 * 249
    assert outcome.report["coverage"]["redzoned"] > 0
    assert f"{outcome.report['coverage']['redzoned']:,} with redzones only" in outcome.job.stderr


@pytest.mark.alone
def test_changing_lengths_on_a_full_gpu(runner):
    script = JOBS / "allocator.py"
    outcome = runner.run(python(script, "crowded"))
    assert printed(outcome) == {"sum": 8 * 100 * 14, "guest": 0, "shared": [9, 9]}
    finding = assert_cause(outcome, "out-of-bounds", "FillFunctor", "write", 3_000_000)
    assert (finding["evidence"], finding["distance"]) == ("redzone", 0)
    assert_at(finding["allocated"], line_of(script, "short = "))
    assert "many large tensors had redzones only" in outcome.job.stderr
