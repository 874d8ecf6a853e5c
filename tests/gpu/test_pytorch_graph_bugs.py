"""The bugs of examples/pytorch that happen in a graph's replay. test_pytorch_bugs.py runs their twins."""

import pytest
from expectations import EXIT_FINDING, assert_at, assert_cause, lines
from pytorch_examples import Example
from running import python

pytestmark = pytest.mark.needs("torch", "triton")
EXPANDABLE = {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}


def assert_write(outcome, example, kernel, size, allocating_line):
    """The finding has the kernel, the tensor, and the lines that allocated it and captured the kernel."""
    finding = assert_cause(outcome, "out-of-bounds", kernel, "write", size)
    assert_at(finding.get("allocated"), example.line(allocating_line))
    assert_at(finding.get("captured"), example.line(f"{kernel}["))
    return finding


@pytest.mark.parametrize("variables", [None, EXPANDABLE], ids=["default", "expandable"])
def test_input_recycled(runner, variables):
    example = Example("graph_input_recycled")
    outcome = runner.run(example.job, env=variables)
    finding = assert_cause(outcome, "use-after-free", "elementwise_kernel", size=4 << 16)
    assert_at(finding, example.line("graph.replay()"))
    assert_at(finding.get("captured"), example.line("counter.add_(1)"))
    assert_at(finding.get("allocated"), example.line("counter = "))
    assert_at(finding.get("freed"), example.line("del counter"))


def test_fault_in_replay(runner):
    example = Example("fault_in_graph_replay")
    finding = assert_cause(runner.run(example.job), "out-of-bounds", "look_up", "read", 4096)
    assert_at(finding, example.line("graph.replay()"))
    assert_at(finding.get("captured"), example.line("look_up["))
    assert "node" in finding


def test_padded_slot_write(runner):
    example = Example("graph_padded_slot_write")
    finding = assert_write(runner.run(example.job), example, "put_keys", 524288, "cache = ")
    assert -128 <= finding["distance"] < 0


@pytest.mark.parametrize(
    ("python_flags", "variables"),
    [([], None), ([], EXPANDABLE), (["-I"], None)],
    ids=["default", "expandable", "isolated"],
)
def test_own_tensor_overrun(runner, python_flags, variables):
    example = Example("graph_own_tensor_overrun")
    outcome = runner.run(python(*python_flags, example.path), env=variables)
    finding = assert_write(outcome, example, "spread_grad", 4096, "dx = ")
    assert 0 <= finding["distance"] < 28672
    assert_at(finding, example.line("graph.replay()"))


def test_small_tensor_in_a_shared_pool(runner):
    example = Example("graph_shared_pool_overrun")
    finding = assert_write(runner.run(example.job), example, "stage", 1024, "staged = ")
    assert finding["distance"] == 0
    assert_at(finding, example.line("graphs[256].replay()"))


def test_replay_of_reduce_overhead(runner):
    example = Example("reduce_overhead_overrun")
    outcome = runner.run(example.job)
    finding = assert_cause(outcome, "out-of-bounds", "scatter_rows", "write", 4096)
    assert finding["distance"] == 0
    # The innermost line is the compiled function's first, and its caller comes next.
    assert example.line("result = ") in lines(finding)
    for trace in "captured", "allocated":
        assert example.line("ids.flip(0)") in lines(finding.get(trace))
    assert lines(finding["captured"], "compiled_from") == [example.line("scatter_rows[")]
    assert "@torch.compile" not in outcome.job.stderr.partition("SUMMARY")[0]


# A written byte may equal the paint, so the damage may start at any of the element's four.
beside_the_tensor = pytest.mark.parametrize(
    ("where", "distances"), [("before", range(-4, 0)), ("slack", range(4))], ids=["before", "slack"]
)


@beside_the_tensor
def test_write_beside_a_captured_tensor(runner, where, distances):
    example = Example("graph_write_beside_tensor")
    outcome = runner.run([*example.job, where])
    finding = assert_cause(outcome, "out-of-bounds", access="write", size=4004)
    assert finding["distance"] in distances
    assert_at(finding.get("allocated"), example.line("values = "))
    assert (outcome.job.status, finding["evidence"]) == (EXIT_FINDING, "redzone")


@beside_the_tensor
def test_strict_mode_names_the_node_that_wrote_beside_a_tensor(runner, where, distances):
    example = Example("graph_write_beside_tensor")
    outcome = runner.run([*example.job, where], "--mode", "strict")
    finding = assert_write(outcome, example, "set_one", 4004, "values = ")
    assert finding["distance"] in distances
    assert finding["certainty"] == "observed"
