"""PyTorch's allocator, graphs and sharing behave as they do natively. The jobs are in jobs/scenarios."""

import json
import re
import shutil

import pytest
from expectations import PYTORCH_NOTE, assert_silent, notes_with
from machine import JOBS
from running import python

pytestmark = pytest.mark.needs("torch", "triton")

SCENARIOS = JOBS / "scenarios"
EXPANDABLE = "expandable_segments:True"
in_both_modes = pytest.mark.parametrize("mode", ["guard", "strict"])


def printed_results(stdout):
    return {name: json.loads(text) for name, text in re.findall(r"^RESULT (\S+) (.*)$", stdout, re.MULTILINE)}


def allowing_for_rounding(value):
    """Only floats may differ, as libraries choose kernels by alignment and by timing."""
    if isinstance(value, dict):
        return {name: allowing_for_rounding(item) for name, item in value.items()}
    if isinstance(value, list):
        return [allowing_for_rounding(item) for item in value]
    return pytest.approx(value, rel=5e-3) if isinstance(value, float) else value


@pytest.fixture
def compare(runner, shared):
    """Runs scenarios under cufence and natively, side by side. Returns the outcome and the results."""

    def run_both(names, *options, settings=None, python_flags=()):
        job = python(*python_flags, SCENARIOS, *names)
        # Otherwise each of these processes starts a compiler for each core.
        variables = {"TORCHINDUCTOR_COMPILE_THREADS": 1}
        if settings:
            variables["PYTORCH_CUDA_ALLOC_CONF"] = settings
        checked = runner.start(job, *options, env=variables)
        key = "-".join([*names, *python_flags, settings or "default"])
        try:
            natives = printed_results(shared.output(key, lambda: runner.spawn("native", job, variables)))
        finally:
            outcome = runner.finish(checked)
        assert not re.findall(r"^FAILED .*", checked.stdout, re.MULTILINE), checked.summary
        assert_silent(outcome)
        results = printed_results(checked.stdout)
        assert natives and results == allowing_for_rounding(natives)
        assert outcome.report["coverage"]["guarded"] > 0
        if "--pools" not in options and "backend" not in (settings or ""):
            assert len(notes_with(outcome, PYTORCH_NOTE)) == 1, outcome.report["notes"]
        return outcome, results

    return run_both


def test_allocator(compare):
    _, results = compare(
        ["allocator", "allocator.larger_than_the_device", "pools.plain", "allocator.expandable_at_run_time"]
    )
    assert results["allocator.statistics"]["backend"] == "native"
    assert not results["allocator.fragmentation"]


@pytest.mark.needs("accelerate")
def test_automatic_batch_size(compare):
    compare(["allocator.automatic_batch_size"])


@pytest.mark.needs("cupy")
def test_record_stream_on_foreign_memory(compare):
    compare(["allocator.record_stream_on_foreign_memory"])


def test_pool_with_its_own_allocator(runner, compare):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    command = ["cc", "-shared", "-fPIC", "-o", "libown_pool.so", SCENARIOS / "own_pool.c", "-ldl"]
    compiler = runner.spawn("cc", command).wait()
    assert compiler.status == 0, compiler.summary
    outcome, _ = compare(["pools.own_allocator"])
    assert outcome.report["coverage"]["unchecked"] > 0
    assert notes_with(outcome, "MemPool")


@in_both_modes
@pytest.mark.parametrize(
    "module",
    ["graphs", "captures", "graph_training", "graph_models", "collectives", "compiled", "graph_trees"],
)
def test_graphs(compare, module, mode):
    outcome, _ = compare([module], "--mode", mode)
    assert outcome.report["coverage"]["guarded"] > 50


@pytest.mark.parametrize(
    "options", [[], ["--mode", "strict"], ["--budget", "64M"], ["--guard", "before"]], ids=" ".join
)
def test_random_programs(compare, options):
    compare(["churn"], *options)


@pytest.mark.needs("cupy", "torchvision")
def test_graphs_with_other_libraries(compare):
    compare(["graph_models.resnet", "captures.by_cupy", "captures.invalidated"])


@in_both_modes
def test_max_autotune(compare, mode):
    compare(["compiled.max_autotune"], "--mode", mode)


@pytest.mark.early
@pytest.mark.needs("transformers")
def test_generation_with_a_static_cache(compare):
    compare(["compiled.generation"])


def test_sharing(compare):
    compare(["sharing"])


@pytest.mark.early
def test_isolated_python(compare):
    """`python -I` does not run cufence's start-up hook."""
    compare(["allocator.snapshot", "allocator.profiler", "graph_trees"], python_flags=["-I"])


def test_allocator_with_expandable_segments(compare):
    outcome, results = compare(["allocator"], settings=EXPANDABLE)
    assert results["allocator.fragmentation"]
    assert outcome.report["coverage"]["guarded"] > 2000  # The threads alone make twice as many tensors.


@pytest.mark.parametrize("name", ["graphs", "graph_trees.branches", "sharing.sent_to_a_child"])
def test_expandable_segments(compare, name):
    compare([name], settings=EXPANDABLE)


def test_pools_keep(compare):
    names = ["allocator.snapshot", "pools.plain", "graphs.shared_pool", "sharing.sent_to_a_child"]
    outcome, _ = compare(names, "--pools", "keep")
    assert not notes_with(outcome, PYTORCH_NOTE)


def test_own_choice_of_the_async_backend(compare):
    outcome, _ = compare(["allocator.record_stream", "allocator.threads"], settings="backend:cudaMallocAsync")
    assert outcome.report["coverage"]["guarded"] > 2000
    assert not notes_with(outcome, PYTORCH_NOTE)
