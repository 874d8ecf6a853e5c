"""Frameworks keep their promises under cufence. The jobs are in jobs/promises.py."""

import pytest
from expectations import assert_silent
from machine import JOBS
from running import python

ON_A_SHARED_GPU = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        pytest.param("cupy_pool", [], marks=pytest.mark.needs("cupy")),
        pytest.param("jax_pool", [], marks=pytest.mark.needs("jax")),
        pytest.param("green_contexts", [], marks=pytest.mark.needs("torch")),
        pytest.param("texture", ["--align", 512], marks=pytest.mark.needs("torch", "cuda")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_prints_the_same_as_natively(runner, name, options):
    job = python(JOBS / "promises.py", name)
    native = runner.spawn("native", job, ON_A_SHARED_GPU)
    outcome = runner.run(job, *options, env=ON_A_SHARED_GPU)
    assert native.wait().status == 0, native.summary
    assert_silent(outcome)
    assert native.stdout and outcome.job.stdout == native.stdout
    assert outcome.report["coverage"]["guarded"] > 0


@pytest.mark.needs("torch", "cuda")
def test_texture_over_a_tensor_names_the_option(runner):
    job = runner.run(python(JOBS / "promises.py", "texture")).job
    assert job.stdout == "CUDA_ERROR_INVALID_VALUE\n"
    assert "run with --align 512" in job.stderr
