"""Correct PyTorch jobs give their native results and no finding."""

import fcntl
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from expectations import assert_silent, notes_with
from machine import CUFENCE, JOBS
from running import python

pytestmark = pytest.mark.needs("torch", "numpy")


def job(name, variant, results):
    return python(JOBS / f"{name}.py", results, variant)


def assert_same_results(path, native_path):
    """Integers are equal. Floats may differ by rounding, as libraries choose kernels by alignment."""
    import numpy

    results, natives = numpy.load(path), numpy.load(native_path)
    assert natives.files and results.files == natives.files
    for name in natives.files:
        result, native = results[name], natives[name]
        assert numpy.isfinite(native).all() and native.any(), f"{name} is no use as a reference"
        share = 0 if native.dtype.kind == "i" else 2e-2 if name.endswith("16-bit") else 1e-4
        limit = share * numpy.abs(native).max()
        numpy.testing.assert_allclose(result, native, rtol=0, atol=limit, err_msg=name)


@pytest.fixture
def compare(runner, tmp_path, tmp_path_factory):
    """Runs a job under cufence and, once for all tests and workers, natively. Returns the coverage."""
    shared = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        shared = shared.parent

    def run_natively(name, variant):
        results = shared / f"{name}-{variant}.npz"
        with results.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not results.exists():
                process = runner.spawn("native", job(name, variant, results)).wait()
                assert process.status == 0, process.summary
        return results

    def run_both(name, variant, *options):
        with ThreadPoolExecutor(1) as pool:
            native = pool.submit(run_natively, name, variant)
            outcome = runner.run(job(name, variant, tmp_path / "results.npz"), *options)
        native_results = native.result()
        assert_silent(outcome)
        assert_same_results(tmp_path / "results.npz", native_results)
        assert outcome.report["coverage"]["launches"] > 0
        if not options:
            changed = {"cupy": "CuPy's pool was", "jax": "JAX's pool and"}.get(variant, "PyTorch was given")
            assert len(notes_with(outcome, changed)) == 1, outcome.report["notes"]
        return outcome.report["coverage"]

    return run_both


@pytest.mark.parametrize("model", ["gpt2", pytest.param("resnet50", marks=pytest.mark.needs("torchvision"))])
def test_training(compare, model):
    assert compare("training", model)["guarded"] > 500


def test_one_rank_of_nccl(compare):
    assert compare("distributed", "nccl")["guarded"] > 10


@pytest.mark.parametrize("streams", ["1", "3"])
def test_libraries_on_odd_sizes(compare, streams):
    assert compare("libraries", streams)["guarded"] > 100


@pytest.mark.parametrize("variant", ["streams", "graphs"])
def test_ordering(compare, variant):
    assert compare("ordering", variant)["guarded"] > 10


@pytest.mark.parametrize(
    ("option", "value", "guards"),
    [
        ("mode", "strict", True),
        ("mode", "record", False),
        ("pools", "uncached", True),
        ("pools", "keep", True),
        ("guard", "before", True),
        ("guard", "none", False),
    ],
)
def test_libraries_with_option(compare, option, value, guards):
    assert (compare("libraries", "3", f"--{option}", value)["guarded"] > 0) == guards


@pytest.mark.parametrize(
    "feature",
    [
        "mixed_precision",
        "sharded",
        "transposed_convolution",
        "snapshot",
        pytest.param("compiled", marks=pytest.mark.needs("triton")),
        pytest.param("reduce_overhead", marks=pytest.mark.needs("triton")),
        pytest.param("generation", marks=pytest.mark.needs("transformers")),
    ],
)
def test_feature(runner, compare, feature):
    assert compare("features", feature)["guarded"] > 5
    notices = (runner.folder / "job.stderr").read_text().count("--pools keep restores it")
    assert notices == (feature in ("snapshot", "reduce_overhead"))


@pytest.mark.parametrize("feature", ["own_pool", "sharing"])
def test_feature_that_needs_the_pool(runner, compare, tmp_path, feature):
    outcome = runner.spawn(
        "refused", [CUFENCE, "run", "--dir", tmp_path, "--", *job("features", feature, tmp_path / "unused")]
    ).wait()
    assert outcome.status == 1 and "--pools keep" in outcome.stderr, outcome.summary
    assert compare("features", feature, "--pools", "keep")["guarded"] > 0


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.needs(name)) for name in ("cupy", "jax")]
)
def test_array_library(compare, monkeypatch, name):
    monkeypatch.setenv(
        "XLA_PYTHON_CLIENT_MEM_FRACTION", "0.05"
    )  # natively it takes most of a GPU that others share
    assert compare("arrays", name)["guarded"] > 8
