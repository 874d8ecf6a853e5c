"""What a report says in the user's terms, on real frameworks."""

import re

import pytest
from expectations import assert_at, assert_cause, assert_right_values, assert_silent, line_of, lines
from machine import CUFENCE, JOBS, ROOT, cuda_example
from pytorch_examples import Example
from running import python

needs_torch = pytest.mark.needs("torch")
needs_triton = pytest.mark.needs("torch", "triton")


def text_of(outcome):
    """The first finding, as the job printed it. It is short, and has no false lead."""
    text = re.search(r"^cufence: [^\n]*\n\n.*?^SUMMARY: [^\n]*", outcome.job.stderr, re.M | re.S)[0]
    assert len(text.splitlines()) <= 20, text
    assert text.count("Next:") <= 1 and "<string>" not in text and "Mixed toolkits" not in text, text
    assert len(re.findall(r"^cufence: .*version \d", outcome.job.stderr, re.M)) == 1
    assert outcome.findings[0]["launch"] <= outcome.report["coverage"]["launches"]
    return text


def place(line):
    return f"{line.file}:{line.number}"


def facts(buffer):
    return tuple(buffer.get(key) for key in ("parameter", "dtype", "shape", "name"))


def compiled_from(finding):
    return lines(finding.get("captured", finding), "compiled_from")


@needs_triton
def test_a_triton_kernels_buffer(runner):
    outcome = runner.run(Example("triton_unmasked_tail").job)
    assert facts(assert_cause(outcome, "out-of-bounds")["buffer"]) == ("gain", "float32", [1536], "gain")
    assert "within the first 4 KiB after the end of `gain` (argument 1), float32[1536]" in text_of(outcome)


@needs_triton
def test_a_buffer_in_a_graph(runner):
    example = Example("graph_padded_slot_write")
    outcome = runner.run(example.job)
    finding = assert_cause(outcome, "out-of-bounds")
    assert facts(finding["buffer"]) == ("cache", "float16", [4096, 64], "cache")
    assert re.search(r"`slots` .* was last given, outside the graph, to ", text_of(outcome))


@needs_triton
@pytest.mark.parametrize("mode", ["eager", "graph"])
def test_a_bad_index_in_compiled_code(runner, mode):
    example = Example("compiled_bad_index")
    outcome = runner.run([*example.job, mode])
    finding, blamed = assert_cause(outcome, "device-assert", "triton_"), example.line("table[ids]")
    assert compiled_from(finding)[0] == blamed
    assert ("node" in finding) == (mode == "graph")
    assert "< 1000" in finding["assertion"]
    assert facts(finding["arguments"][0]["buffer"])[:2] == ("in_ptr0", "int64")
    assert text_of(outcome).endswith(place(blamed))
    assert finding["suppress"] == f"device-assert {place(blamed)}"


@needs_triton
@pytest.mark.parametrize("fragment, silenced", [("table[ids]", True), ("rows * 2", False), (None, True)])
def test_the_suppression_of_a_compiled_kernel(runner, fragment, silenced):
    """Without a fragment, it is the line that version 0.1.0 printed."""
    example = Example("compiled_bad_index")
    line = f"device-assert {place(example.line(fragment)) if fragment else '<string>:5'}"
    (runner.folder / "known").write_text(line)
    findings = runner.run(example.job, "--suppress", runner.folder / "known").findings
    expected = [] if silenced else [f"device-assert {place(example.line('table[ids]'))}"]
    assert [finding["suppress"] for finding in findings] == expected


@needs_triton
@pytest.mark.parametrize("mode", ["eager", "graph"])
def test_a_bug_of_inductors(runner, mode):
    example = Example("compiled_view_clone")
    outcome = runner.run([*example.job, mode])
    if not outcome.findings and "98304.0): 98304.0" in outcome.job.stdout:
        pytest.skip("this PyTorch does not have the bug")
    finding = assert_cause(outcome, "out-of-bounds", "triton_poi_fused", "read", 131072)
    assert facts(finding["buffer"])[:2] == ("in_ptr0", "float32")
    assert text_of(outcome).endswith(place(example.line("halve_rows[")))


@needs_triton
def test_an_error_that_is_met_with_the_gil(runner):
    script = JOBS / "noticed_with_gil.py"
    finding = assert_cause(runner.run(python(script)), "device-assert")
    assert compiled_from(finding)[0] == line_of(script, "self.second(places)")
    assert "< 100" in finding["assertion"]
    assert "model.second.weight" in [each["buffer"].get("name") for each in finding["arguments"]]


@pytest.mark.needs("torch", "transformers")
def test_a_fault_deep_in_a_library(runner):
    example = Example("too_many_positions")
    outcome = runner.run(example.job)
    finding = assert_cause(outcome, "device-assert", "indexSelect")
    text = text_of(outcome)
    assert finding["operation"] == "aten::index_select"
    assert re.search(r"launched at +modeling_gpt2.py:\d+ .*self.wpe\(", text)
    assert place(example.line("model.generate(")) in text
    assert "`srcIndex < srcSelectDimSize` failed" in text
    assert "`model.transformer.wpe.weight` (argument 1), float32[32, 64]" in text
    assert "module.py" not in text
    assert (
        "module.py"
        in runner.spawn("all", [CUFENCE, "report", "--frames", "all", runner.journals]).wait().stdout
    )


@needs_torch
def test_a_fault_in_backward_names_both_lines(runner):
    example = Example("index_reused_before_backward")
    outcome = runner.run(example.job)
    finding, forward = assert_cause(outcome, "device-assert"), example.line("x.index_select(")
    assert finding["backward_op"] == "IndexSelectBackward0"
    assert finding["assertion"] == "dstIndex < dstAddDimSize"
    assert_at(finding["forward"], forward)
    assert f"aten::add_ at {place(example.line('next_batch.add_('))}" in text_of(outcome)
    assert text_of(outcome).endswith(place(forward))


@needs_torch
@pytest.mark.parametrize(
    "name", ["add", "sum", "mm", "copy_", "_softmax", "cat", "native_layer_norm", "cudnn_convolution"]
)
def test_the_operator_is_named(runner, name):
    finding = assert_cause(runner.run(python(JOBS / "operator_sample.py", name)), "out-of-bounds")
    assert finding.get("operation") == f"aten::{name}"
    assert facts(finding["buffer"])[1:] == ("float32", [500, 1024], "short")


def test_a_launch_through_thrusts_headers(runner):
    outcome = runner.run([cuda_example("thrust_transform")])
    assert_cause(outcome, "out-of-bounds", access="read", size=4096)
    line = line_of(ROOT / "examples/cuda/thrust_transform.cu", "    thrust::transform(")
    assert text_of(outcome).endswith(place(line))


def test_the_twin_of_that(runner):
    outcome = runner.run([cuda_example("thrust_transform"), "correct"])
    assert_silent(outcome)
    assert_right_values(outcome.job)
