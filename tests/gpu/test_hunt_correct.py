"""A hunt finds nothing in the correct jobs of this suite, and gets through all its layouts."""

import os

import pytest
from expectations import assert_silent, notes_with
from machine import CUDA_SOURCES, JOBS, PYTORCH_EXAMPLES, cuda_example, gpu
from running import python
from test_vllm import BESIDE_OTHERS, serve

pytestmark = pytest.mark.slow

# The script, its variant, and the modules that it needs beside PyTorch.
COMPARED = [
    ("training", "gpt2"),
    ("training", "resnet50", "torchvision"),
    ("distributed", "nccl"),
    ("libraries", "3"),
    ("ordering", "streams"),
    ("ordering", "graphs"),
    ("features", "mixed_precision"),
    ("features", "sharded"),
    ("features", "transposed_convolution"),
    ("features", "snapshot"),
    ("features", "compiled", "triton"),
    ("features", "reduce_overhead", "triton"),
    ("features", "generation", "transformers"),
    ("arrays", "cupy", "cupy"),
    ("arrays", "jax", "jax"),
]
SCENARIOS = [
    "allocator pools.plain",
    "graphs captures",
    "graph_training graph_models collectives",
    "compiled",
    "graph_trees",
    "churn",
    "sharing",
]
VARIABLES = {"TORCHINDUCTOR_COMPILE_THREADS": 1, "XLA_PYTHON_CLIENT_MEM_FRACTION": 0.05}
HUNTED_EXAMPLES = [
    "unwritten_cache_tail",
    "pinned_refilled_early",
    "missing_wait_stream",
    "global_expert_id",
    "unwritten_block_table",
    "padding_index_read",
]


def assert_nothing_found(runner, job, env=VARIABLES):
    """The budget leaves room for the tests that share the GPU."""
    outcome = runner.hunt(job, "--budget", "3G", env=env)
    assert_silent(outcome)
    assert len(notes_with(outcome, "Tried: ")) == 4, outcome.report["notes"]


@pytest.mark.parametrize(
    ("script", "variant"),
    [pytest.param(*row[:2], marks=pytest.mark.needs("torch", "numpy", *row[2:])) for row in COMPARED],
)
def test_job(runner, tmp_path, script, variant):
    assert_nothing_found(runner, python(JOBS / f"{script}.py", tmp_path / "results.npz", variant))


@pytest.mark.early
@pytest.mark.needs("torch", "triton")
@pytest.mark.parametrize("names", SCENARIOS)
def test_scenarios(runner, names):
    assert_nothing_found(runner, python(JOBS / "scenarios", *names.split()))


@pytest.mark.early
@pytest.mark.needs("torch", "vllm")
def test_vllm(runner, tmp_path):
    cache = os.environ.get("VLLM_CACHE_ROOT", tmp_path / "cache")
    assert_nothing_found(runner, serve(*BESIDE_OTHERS), {"VLLM_CACHE_ROOT": cache})


@pytest.mark.needs("torch", "triton")
@pytest.mark.parametrize("name", HUNTED_EXAMPLES)
def test_pytorch_twin(runner, name):
    assert_nothing_found(runner, python(PYTORCH_EXAMPLES / f"{name}.py", "correct"))


@pytest.mark.needs("drjit")
def test_drjit(runner):
    assert_nothing_found(runner, python(JOBS / "drjit_gather.py", "correct"))


@pytest.mark.parametrize("name", sorted(path.stem for path in CUDA_SOURCES.glob("*.cu")))
def test_cuda_twin(runner, name):
    if name.startswith("cutlass") and gpu().architecture != 90:
        pytest.skip("the kernel is for sm_90a")
    assert_nothing_found(runner, [cuda_example(name), "correct"])
