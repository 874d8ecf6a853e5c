"""`cufence confirm` on real kernels."""

import json
import shutil
from pathlib import Path

import pytest
from expectations import assert_cause, assert_right_values, assert_silent, prose
from machine import CUFENCE, JOBS, PYTORCH_EXAMPLES, built, cuda_example, gpu
from random_tiles import DECOYS, OPAQUE, TILED
from running import python

needs_torch = pytest.mark.needs("torch")
needs_triton = pytest.mark.needs("torch", "triton")


def confirm(runner, path=None, name="confirm"):
    process = runner.spawn(name, [CUFENCE, "confirm", "--json", path or runner.journals])
    assert process.wait().status == 1, f"{process.summary}\n{runner.processes[0].summary}"
    (finding,) = json.loads(process.stdout)["findings"]
    return finding


def run_and_confirm(runner, job, *options):
    runner.start(job, *options).wait()
    return confirm(runner)


def pytorch(name, *arguments):
    return python(PYTORCH_EXAMPLES / f"{name}.py", *arguments)


def assert_overrun(finding, access, size, reach):
    assert finding["certainty"] == "confirmed", prose(finding)
    found = (finding["kind"], finding["access"], finding["buffer"]["size"], finding.get("reach"))
    assert found == ("out-of-bounds", access, size, reach), prose(finding)


def assert_tile(finding, count, element, tile):
    """Just this one shape is confirmed, in the JSON and in the text."""
    found = (
        finding["tile_verdict"],
        finding.get("tiles"),
        finding.get("element_size"),
        finding["tile_bytes"],
    )
    assert found == ("confirmed", [tile], element, tile * element), prose(finding)
    assert f"last tile. {count:,} elements of {element} byte" in prose(finding)
    assert f"in tiles of {tile}." in prose(finding)
    (advice,) = finding["next"]
    assert f"index < {count:,}," in advice


def assert_bad_index(finding, argument, element, value, most):
    keys = ("index_argument", "index_element", "index_value", "index_least", "index_most")
    assert [finding.get(key) for key in keys] == [argument, element, value, 0, most], prose(finding)
    assert f"is {value:,}; 0 to {most:,} stay inside" in prose(finding)
    (advice,) = finding["next"]
    assert advice.startswith("correct the code that fills")


def assert_tail_tile(finding):
    assert_overrun(finding, "read", 33408, 384)
    assert finding["buffer"]["argument"] == 2
    assert finding["addresses"] == "restored"
    assert_tile(finding, 8352, 4, 256)
    assert finding["effect"] == "discarded"
    assert "33,792 bytes" in prose(finding)


def test_tail_tile_in_cuda_and_its_folder_elsewhere(runner):
    finding = run_and_confirm(runner, [cuda_example("fp8_tail_tile")], "--align", "16")
    assert_tail_tile(finding)
    elsewhere = Path(shutil.move(str(runner.folder / finding["folder"]), runner.folder / "elsewhere"))
    assert "tiles of 256" in (elsewhere / "REPORT.md").read_text()
    assert_tail_tile(confirm(runner, elsewhere, "again"))


def test_tail_tile_without_an_address(runner):
    outcome = runner.run(
        [cuda_example("fp8_tail_tile")], "--align", "16", "--evidence", "marks", "--core", "off"
    )
    assert outcome.findings[0]["certainty"] == "suspected"
    assert_tail_tile(confirm(runner))


@pytest.mark.parametrize("words", [["16", "correct"], ["16", "whole"], ["512"]], ids=" ".join)
def test_tail_tile_twins_in_cuda(runner, words):
    outcome = runner.run([cuda_example("fp8_tail_tile"), *words[1:]], "--align", words[0])
    assert_silent(outcome)
    assert_right_values(outcome.job)


@needs_triton
def test_tail_tile_in_pytorch(runner):
    assert_cause(runner.run(pytorch("fp8_tail_tile")), "out-of-bounds", "scaled_matmul", "read", 33408)
    assert_tail_tile(confirm(runner))


@needs_triton
@pytest.mark.parametrize("twin", ["correct", "whole"])
def test_tail_tile_twins_in_pytorch(runner, twin):
    outcome = runner.run(pytorch("fp8_tail_tile", twin))
    assert_silent(outcome)
    assert_right_values(outcome.job)


def test_a_persistent_kernel(runner):
    finding = run_and_confirm(runner, [cuda_example("persistent_tail")], "--align", "16")
    assert_overrun(finding, "read", 33408, 384)
    assert_tile(finding, 8352, 4, 128)
    assert finding["effect"] == "discarded"


def test_a_persistent_kernels_twin(runner):
    outcome = runner.run([cuda_example("persistent_tail"), "correct"], "--align", "16")
    assert_silent(outcome)
    assert_right_values(outcome.job)


def cutlass_gemm():
    if gpu().architecture != 90:
        pytest.skip("the kernel is for sm_90a")
    return cuda_example("cutlass_fp8_gemm")


def test_cutlass(runner):
    finding = run_and_confirm(runner, [cutlass_gemm()], "--align", "16")
    assert_overrun(finding, "read", 33408, 384)
    assert finding["buffer"]["parameter"].endswith(".ptr_col") and finding["buffer"]["dtype"] == "float32"
    assert_tile(finding, 8352, 4, 128)
    assert finding["effect"] == "discarded"


def test_cutlass_twin(runner):
    outcome = runner.run([cutlass_gemm(), "correct"], "--align", "16")
    assert_silent(outcome)
    assert_right_values(outcome.job)


@needs_triton
@pytest.mark.parametrize(
    "words, count, element, tile, reach",
    [([], 3008, 1, 1024, 64), (["halves"], 5000, 2, 512, 240)],
    ids=["bytes", "halves"],
)
def test_loads_wider_than_the_element(runner, words, count, element, tile, reach):
    finding = run_and_confirm(runner, pytorch("narrow_elements", *words))
    assert_overrun(finding, "read", count * element, reach)
    assert_tile(finding, count, element, tile)
    assert (finding["buffer"]["parameter"], finding["effect"]) == ("flags", "depends")


@needs_triton
def test_triton_unmasked_tail(runner):
    finding = run_and_confirm(runner, pytorch("triton_unmasked_tail"))
    assert_overrun(finding, "read", 6144, 2048)
    assert_tile(finding, 1536, 4, 2048)
    assert (finding["buffer"]["argument"], finding["effect"]) == (1, "discarded")


@needs_torch
def test_a_bad_label_does_not_recur_without_its_data(runner):
    finding = run_and_confirm(runner, pytorch("multilabel_margin_write"))
    assert finding["certainty"] == "observed", prose(finding)
    assert "--capture=" in prose(finding)


@needs_torch
def test_a_bad_label_recurs_with_capture(runner):
    finding = run_and_confirm(runner, pytorch("multilabel_margin_write"), "--capture", "multilabel_margin")
    assert_overrun(finding, "write", 512, 4)
    assert finding["contents"] == "captured"
    assert finding["tile_verdict"] == "none"
    assert_bad_index(finding, argument=2, element=0, value=128, most=127)
    assert "user data" in (runner.folder / finding["folder"] / "REPORT.md").read_text()


@needs_torch
def test_ids_that_changed_before_backward(runner):
    job = pytorch("embedding_bag_changed_ids")
    finding = run_and_confirm(runner, job, "--capture", "per_sample_weights_backward")
    assert_overrun(finding, "read", 8192, 128)
    assert_bad_index(finding, argument=6, element=0, value=64, most=63)
    assert finding["index_others"] == 15


@needs_torch
@pytest.mark.parametrize("element, width", [("float", 4), ("half", 2)])
def test_cublas_with_a_short_buffer(runner, element, width):
    finding = run_and_confirm(runner, python(JOBS / "cublas_short_buffer.py", element))
    assert_overrun(finding, "read", 500 * 512 * width, 12 * 512 * width)
    assert finding["effect"] == "depends"
    assert finding["tile_verdict"] == "none", prose(finding)
    assert "smaller than the kernel was told" in prose(finding)


@needs_torch
def test_a_cluster_launch_inside_a_graph(runner):
    finding = run_and_confirm(runner, python(JOBS / "cublas_short_buffer.py", "half", "graph"))
    assert_overrun(finding, "read", 500 * 512 * 2, 12 * 512 * 2)
    assert "node" in finding


@needs_torch
def test_a_read_in_a_buffer_of_four_gibibytes(runner):
    finding = run_and_confirm(runner, pytorch("cumsum_tail_read"), "--align", "4")
    assert_overrun(finding, "read", 4 * (2**30 + 1), 4)


@needs_triton
def test_illegal_instruction(runner):
    if gpu().architecture < 90:
        pytest.skip("TMA needs sm_90")
    finding = run_and_confirm(runner, pytorch("triton_tma_illegal_instruction"))
    assert (finding["kind"], finding["certainty"]) == ("illegal-instruction", "confirmed"), prose(finding)


@needs_torch
def test_misaligned(runner):
    finding = run_and_confirm(runner, pytorch("cublas_misaligned"))
    assert (finding["kind"], finding["certainty"]) == ("misaligned", "confirmed"), prose(finding)


def test_a_write_before_the_start(runner):
    finding = run_and_confirm(runner, [built("examples/driver/write_before_start")])
    assert (finding["certainty"], finding["access"]) == ("confirmed", "write"), prose(finding)
    assert finding["reach_before"] == -finding["distance"]


def confirm_case(runner, case):
    finding = run_and_confirm(runner, [built("tests/jobs/random_tiles"), case.name], "--align", case.width)
    assert_overrun(finding, "write" if case.write else "read", case.count * case.element, case.reach)
    assert finding["buffer"]["argument"] == 0
    return finding


@pytest.mark.slow
@pytest.mark.parametrize("case", TILED, ids=lambda case: case.name)
def test_random_tile(runner, case):
    finding = confirm_case(runner, case)
    assert finding["tile_verdict"] == "confirmed", prose(finding)
    assert case.tile in finding["tile_shapes"].split(", "), prose(finding)
    assert finding.get("element_size") == case.element, prose(finding)
    assert finding["effect"] == ("overwrites" if case.write else "discarded")


@pytest.mark.parametrize("case", OPAQUE, ids=lambda case: case.name)
def test_a_tile_of_unknown_elements_is_in_bytes(runner, case):
    finding = confirm_case(runner, case)
    size = case.count * case.element
    assert f"last tile. {size:,} bytes in tiles of {case.tile}." in prose(finding)
    assert f"byte offset < {size:,}," in prose(finding)
    assert f"{finding['tile_bytes']:,} bytes" == case.tile
    assert "tiles" not in finding and "element_size" not in finding


@pytest.mark.parametrize("case", DECOYS, ids=lambda case: case.name)
def test_decoy(runner, case):
    finding = confirm_case(runner, case)
    assert (finding["tile_verdict"], finding.get("tiles")) == ("none", None), prose(finding)
