"""Dr.Jit's wheel, which finds the driver by dlsym and aborts on the first error."""

import pytest
from expectations import assert_at, assert_cause, assert_right_values, assert_silent, line_of
from machine import JOBS
from running import python

pytestmark = pytest.mark.needs("drjit")
SCRIPT = JOBS / "drjit_gather.py"


def test_correct_job_is_silent_and_told_what_was_hidden(runner):
    outcome = runner.run(python(SCRIPT, "correct"))
    assert_silent(outcome)
    assert_right_values(outcome.job)
    notes = "\n".join(outcome.report["notes"])
    assert "pool" in notes and "OptiX" in notes


def test_gather_out_of_range_is_reported_before_the_abort(runner):
    outcome = runner.run(python(SCRIPT))
    # So far out, the address may have no buffer near it.
    near_a_buffer = any(finding["kind"] == "out-of-bounds" for finding in outcome.findings)
    finding = assert_cause(outcome, "out-of-bounds" if near_a_buffer else "illegal-address", "drjit_", "read")
    assert_at(finding, line_of(SCRIPT, "dr.eval(picked)"))
    assert "JitFlag.Debug" in finding["next"][0]
    stderr = outcome.job.stderr
    assert stderr.index("SUMMARY: cufence:") < stderr.rindex("cuda_check()")


def test_the_warning_of_debug_mode_is_a_finding_with_the_gathers_own_line(runner):
    job = runner.spawn("debug", python(SCRIPT, "debug")).wait()
    (finding,) = runner.report(job.file("stderr"))["findings"]
    assert (finding["kind"], finding["call"], finding["elements"]) == ("out-of-bounds", "drjit.gather", 1024)
    assert 100_000_000 <= finding["index"] < 100_000_016
    assert_at(finding, line_of(SCRIPT, "dr.gather("))
