"""Each bug in examples/pytorch is explained, and its twin is silent.

The bugs in graphs are explained in test_pytorch_graph_bugs.py.
"""

import os

import pytest
from expectations import assert_at, assert_cause, assert_right_values, assert_silent, lines, prose
from machine import PYTORCH_EXAMPLES, gpu
from pytorch_examples import Example
from running import python

pytestmark = pytest.mark.needs("torch")
needs_triton = pytest.mark.needs("triton")


# name: kernel, access, buffer size, launching line, allocating line
OVERRUNS = {
    "multilabel_margin_write": ("multilabel_margin_loss_forward_kernel", "write", 512, "loss = ", "loss = "),
    "embedding_bag_changed_ids": ("per_sample_weights_backward", "read", 8192, ".backward()", "table = "),
    "triton_unmasked_tail": ("scale_rows", "read", 6144, "scale_rows[", "gain = "),
}


def named(names):
    """Parameters for examples, each marked with the modules that it imports."""

    def marked(name):
        source = Example(name).path.read_text()
        modules = [module for module in ("triton", "torchvision", "transformers") if module in source]
        return pytest.param(name, marks=pytest.mark.needs(*modules))

    return [marked(name) for name in names]


def assert_overrun(outcome, name):
    kernel, access, size, launch, allocation = OVERRUNS[name]
    finding = assert_cause(outcome, "out-of-bounds", kernel, access, size)
    assert finding["certainty"] == "observed"
    assert finding["distance"] == 0
    assert_at(finding, Example(name).line(launch))
    assert_at(finding.get("allocated"), Example(name).line(allocation))
    assert "an illegal memory access was encountered" in outcome.job.stderr
    assert outcome.job.status == 1, outcome.job.summary
    return finding


def skip_without_tma():
    if gpu().architecture < 90:
        pytest.skip("TMA needs sm_90")


@pytest.mark.parametrize("name", named(OVERRUNS))
def test_overrun(runner, name):
    finding = assert_overrun(runner.run(Example(name).job), name)
    # Which later call meets the error depends on timing.
    script = Example(name).line("torch.cuda.synchronize()").file
    assert script in [line.file for line in lines(finding["noticed"])]


@pytest.mark.parametrize("name", named(OVERRUNS))
def test_overrun_with_plain_preload(runner, name):
    assert_overrun(runner.preload(Example(name).job), name)


@pytest.mark.parametrize("name", named(OVERRUNS))
def test_overrun_without_the_kernel_log(runner, name):
    outcome = runner.run(Example(name).job, env={"CUFENCE_EVIDENCE": "marks,record"})
    assert assert_overrun(outcome, name)["evidence"] == "fault-record"


def test_overrun_from_the_kernel_log(runner):
    try:
        os.close(os.open("/dev/kmsg", os.O_RDONLY))
    except OSError:
        pytest.skip("the kernel log is not readable")
    name = "embedding_bag_changed_ids"
    outcome = runner.run(Example(name).job, "--core", "off", env={"CUFENCE_EVIDENCE": "marks,kernel-log"})
    assert assert_overrun(outcome, name)["evidence"] == "kernel-log"


def test_overrun_with_no_address_lists_the_arguments(runner):
    example = Example("embedding_bag_changed_ids")
    outcome = runner.run(example.job, "--core", "off", env={"CUFENCE_EVIDENCE": "marks"})
    finding = assert_cause(outcome, "illegal-address", "per_sample_weights_backward")
    assert finding["certainty"] == "suspected"
    assert 8192 in [candidate.get("buffer", {}).get("size") for candidate in finding["candidates"]]
    assert_at(finding, example.line(".backward()"))


@pytest.mark.parametrize("setting", ["expandable_segments:True", "backend:native", "backend:cudaMallocAsync"])
def test_overrun_with_own_allocator_settings(runner, setting):
    name = "embedding_bag_changed_ids"
    assert_overrun(runner.run(Example(name).job, env={"PYTORCH_CUDA_ALLOC_CONF": setting}), name)


def test_overrun_in_isolated_python(runner):
    name = "embedding_bag_changed_ids"
    assert_overrun(runner.run(python("-I", Example(name).path)), name)


def test_overrun_with_uncached_pools(runner):
    name = "embedding_bag_changed_ids"
    kernel, access, size, launch, _ = OVERRUNS[name]
    outcome = runner.run(Example(name).job, "--pools", "uncached")
    assert_at(assert_cause(outcome, "out-of-bounds", kernel, access, size), Example(name).line(launch))


@pytest.mark.alone
def test_missing_record_stream(runner):
    example = Example("missing_record_stream")
    finding = assert_cause(runner.run(example.job), "use-after-free", "elementwise_kernel", "read", 4 << 22)
    assert_at(finding, example.line("torch.mul(source, 1.0"))
    assert_at(finding.get("allocated"), example.line("source = "))
    assert_at(finding.get("freed"), example.line("del source"))
    assert finding["stream"] != finding["free_stream"]
    assert "record_stream" in prose(finding)


def test_adaptive_max_pool_int32(runner):
    example = Example("adaptive_max_pool_int32")
    finding = assert_cause(runner.run(example.job), "out-of-bounds", "adaptivemaxgradinput", size=2049 << 21)
    assert finding["distance"] == pytest.approx(-(1 << 32), abs=4 << 20)
    assert "32-bit" in prose(finding)
    assert_at(finding, example.line("torch.autograd.grad("))


def test_cumsum_tail_read(runner):
    example = Example("cumsum_tail_read")
    outcome = runner.run(example.job, "--align", "4")
    finding = assert_cause(outcome, "out-of-bounds", "DeviceScanKernel", "read", (1 << 32) + 4)
    assert finding["distance"] == 0
    assert_at(finding, example.line("values.cumsum("))
    assert_at(finding.get("allocated"), example.line("values = "))


@pytest.mark.needs("torchvision")
def test_deform_conv_host_pointer(runner):
    example = Example("deform_conv_host_pointer")
    outcome = runner.run(example.job)
    if gpu().reads_pageable_memory and outcome.job.status == 0:
        pytest.skip("this GPU reads pageable memory")
    finding = assert_cause(outcome, "host-pointer", "deformable_im2col_kernel")
    assert finding["buffer"]["argument"] == 2
    assert_at(finding, example.line("output = "))


@needs_triton
def test_triton_tma_illegal_instruction(runner):
    skip_without_tma()
    example = Example("triton_tma_illegal_instruction")
    finding = assert_cause(runner.run(example.job), "illegal-instruction", "copy_tile")
    assert_at(finding, example.line("copy_tile["))
    assert "TMA" in prose(finding)
    assert lines({"python": [finding["kernel"]]}) == [example.line("descriptor.load(")]


def test_cublas_misaligned(runner):
    example = Example("cublas_misaligned")
    finding = assert_cause(runner.run(example.job), "misaligned", "axpy")
    assert_at(finding, example.line("status = "))
    assert "libcublas" in finding["kernel"]["library"]
    assert int(finding["address"], 16) % 4 == 2


def test_indexing_assert(runner):
    example = Example("indexing_assert")
    finding = assert_cause(runner.run(example.job), "device-assert", "index_elementwise_kernel")
    assert_at(finding, example.line("values[ids]"))


def test_fault_in_backward(runner):
    example = Example("fault_in_backward")
    finding = assert_cause(runner.run(example.job), "out-of-bounds", "adaptivemaxgradinput", size=4096)
    assert_at(finding, example.line(".backward()"))
    assert "AdaptiveMaxPool2DBackward" in finding["backward_op"]
    assert_at(finding["forward"], example.line("F.adaptive_max_pool2d("))
    assert_at(finding["arguments"][0]["last_given"], example.line("scratch.fill_("))


@pytest.mark.parametrize("name", named(sorted(path.stem for path in PYTORCH_EXAMPLES.glob("*.py"))))
def test_twin(runner, name):
    if name == "triton_tma_illegal_instruction":
        skip_without_tma()
    options = ["--align", "4"] if name == "cumsum_tail_read" else []
    outcome = runner.run([*Example(name).job, "correct"], *options)
    assert_silent(outcome)
    assert_right_values(outcome.job)
