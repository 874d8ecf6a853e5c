"""Correct PyTorch jobs give their native results and no finding."""

import pytest
from expectations import PYTORCH_NOTE, assert_silent, notes_with
from machine import JOBS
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
def compare(runner, tmp_path, shared):
    """Runs a job under cufence and, once for all tests and workers, natively. Returns the coverage."""

    def run_both(name, variant, *options):
        checked = runner.start(job(name, variant, tmp_path / "results.npz"), *options)
        native_results = shared.folder / f"{name}-{variant}.npz"
        shared.output(native_results.stem, lambda: runner.spawn("native", job(name, variant, native_results)))
        outcome = runner.finish(checked)
        assert_silent(outcome)
        assert_same_results(tmp_path / "results.npz", native_results)
        assert outcome.report["coverage"]["launches"] > 0
        if not options:
            changed = {"cupy": "CuPy kept its pool", "jax": "JAX's pool and"}.get(variant, PYTORCH_NOTE)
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
def test_feature(compare, feature):
    assert compare("features", feature)["guarded"] > 5


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.needs(name)) for name in ("cupy", "jax")]
)
def test_array_library(compare, monkeypatch, name):
    monkeypatch.setenv(
        "XLA_PYTHON_CLIENT_MEM_FRACTION", "0.05"
    )  # natively it takes most of a GPU that others share
    assert compare("arrays", name)["guarded"] > 8
