"""The wheels of Dr.Jit, which aborts on the first error, and of Mitsuba."""

import json
import os
import re
from pathlib import Path

import pytest
from expectations import assert_at, assert_cause, assert_right_values, assert_silent, line_of, prose
from machine import JOBS, ROOT
from running import python

pytestmark = pytest.mark.needs("drjit")
SCRIPT = JOBS / "drjit_gather.py"
EXAMPLE = ROOT / "examples/drjit/gather_past_end.py"
ARRAYS_NOTE = "Each of Dr.Jit's arrays was a buffer of its own."
# Dr.Jit's tests do not come with its wheel.
OWN_TESTS = os.environ.get("CUFENCE_TEST_DRJIT")
# In 1.5 on sm_90, the scatters abort natively too, and the sort has the bug of drjit_local.py.
SELECTION = "not llvm and not (scatter and Float16 and (Min or Max)) and not (bubble_sort and False)"


def assert_checked_and_silent(outcome):
    assert_silent(outcome)
    assert ARRAYS_NOTE in outcome.report["notes"]


@pytest.mark.parametrize("route", ["cuda", "optix"])
@pytest.mark.parametrize("access", ["read", "write"])
def test_an_index_inside_the_pools_rounding_has_the_true_size_and_line(runner, access, route):
    native = runner.spawn("native", python(EXAMPLE, access, route))
    outcome = runner.run(python(EXAMPLE, access, route))
    assert native.wait().status == 0
    kernel = "optixLaunch" if route == "optix" else "drjit_"
    finding = assert_cause(outcome, "out-of-bounds", kernel, access, 2_400_000)
    assert finding["certainty"] == "observed"
    assert_at(finding, line_of(EXAMPLE, "dr.eval(result)"))
    assert_at(finding["allocated"], line_of(EXAMPLE, "dr.eval(table)"))
    assert "JitFlag.Debug" in finding["next"][0] and "rounded" not in prose(finding)


@pytest.mark.parametrize("route", ["cuda", "optix"])
@pytest.mark.parametrize("access", ["read", "write"])
def test_twin(runner, access, route):
    outcome = runner.run(python(EXAMPLE, access, route, "correct"))
    assert_checked_and_silent(outcome)
    assert_right_values(outcome.job)


def test_a_wild_index_blames_no_buffer_and_is_reported_before_the_abort(runner):
    outcome = runner.run(python(SCRIPT))
    finding = assert_cause(outcome, "illegal-address", "drjit_", "read")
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


@pytest.mark.early
@pytest.mark.parametrize(("route", "mode"), [("cuda", "guard"), ("cuda", "strict"), ("optix", "guard")])
def test_operations_on_odd_sizes_match_native(runner, route, mode):
    job = JOBS / "drjit_operations.py"
    native = runner.spawn("native", python(job, "native.json", route))
    outcome = runner.run(python(job, "checked.json", route), "--mode", mode)
    assert native.wait().status == 0, native.summary
    assert_checked_and_silent(outcome)
    result, right = (
        json.loads((runner.folder / f"{name}.json").read_text()) for name in ("checked", "native")
    )
    assert right and result == pytest.approx(right, rel=1e-5)


def test_drjits_own_read_past_a_local_array_is_found(runner):
    job = JOBS / "drjit_local.py"
    finding = assert_cause(runner.run(python(job)), "out-of-bounds", "drjit_", "read", 128)
    assert finding["distance"] > 32_768


def test_an_array_may_be_freed_in_a_green_context(runner):
    outcome = runner.run(python(JOBS / "drjit_green.py"))
    assert_checked_and_silent(outcome)
    assert_right_values(outcome.job)


@pytest.mark.early
@pytest.mark.needs("mitsuba")
@pytest.mark.parametrize("workload", ["cornell_box", "gradient_step", "other_shapes", "wavefront"])
def test_mitsuba_matches_native(runner, workload):
    numpy, job = pytest.importorskip("numpy"), JOBS / "rendering_results.py"
    native = runner.spawn("native", python(job, workload, "native.npy"))
    outcome = runner.run(python(job, workload, "checked.npy"))
    assert native.wait().status == 0, native.summary
    assert_checked_and_silent(outcome)
    result, right = (numpy.load(runner.folder / f"{name}.npy") for name in ("checked", "native"))
    assert right.std() > 0
    # Samples are added to a pixel in any order.
    numpy.testing.assert_allclose(result, right, rtol=1e-4, atol=1e-6)


def own_test_files():
    """Those of its C++ extensions need a build of its source."""
    if not OWN_TESTS:
        return [
            pytest.param(
                None, marks=pytest.mark.skip(reason="CUFENCE_TEST_DRJIT names no folder of its tests")
            )
        ]
    return sorted(path.name for path in Path(OWN_TESTS).glob("test_*.py") if not path.stem.endswith("_ext"))


def outcomes(process):
    return dict(re.findall(r"^(\S+::.*) (PASSED|FAILED|ERROR|SKIPPED)", process.stdout, re.MULTILINE))


@pytest.mark.slow
@pytest.mark.parametrize("name", own_test_files())
def test_drjits_own_tests_end_as_they_do_natively(runner, name):
    job = python("-m", "pytest", "-v", "-p", "no:cacheprovider", "-k", SELECTION, Path(OWN_TESTS, name))
    shares_the_gpu = {"XLA_PYTHON_CLIENT_MEM_FRACTION": 0.05}
    native, outcome = runner.spawn("native", job, shares_the_gpu), runner.run(job, env=shares_the_gpu)
    assert not outcome.findings, outcome.job.summary
    assert (outcome.job.status, outcomes(outcome.job)) == (native.wait().status, outcomes(native))
