"""The wheel named by CUFENCE_TEST_WHEEL, installed away from the checkout, on PyTorch."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from machine import PYTORCH_EXAMPLES, ROOT
from running import python
from test_vllm import BESIDE_OTHERS, printed_result, serve

pytestmark = pytest.mark.needs("torch")

TESTS = """
import pytest
import torch
import torch.nn.functional as F

@pytest.mark.parametrize("case", ["right1", "wrong", "right2", "right3", "right4", "right5"])
def test_loss(case):
    scores = torch.zeros(1, 128, device="cuda")
    labels = torch.full((1, 128), -1, dtype=torch.int64, device="cuda")
    labels[0, 0] = 128 if case == "wrong" else 127
    F.multilabel_margin_loss(scores, labels)
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    wheel = os.environ.get("CUFENCE_TEST_WHEEL")
    if not wheel:
        pytest.skip("CUFENCE_TEST_WHEEL does not name a wheel")
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--no-index", "--target", folder, ROOT / wheel], check=True
    )
    return folder


def variables(installed):
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(installed), os.environ.get("PYTHONPATH")]))}


def test_overrun(runner, installed):
    command = [
        installed / "bin/cufence",
        "run",
        "--",
        *python(PYTORCH_EXAMPLES / "multilabel_margin_write.py"),
    ]
    job = runner.spawn("job", command, variables(installed)).wait()
    assert job.status != 0
    assert "SUMMARY: cufence: out-of-bounds write, multilabel_margin_loss_forward_kernel" in job.stderr, (
        job.summary
    )
    assert "multilabel_margin_write.py:" in job.stderr


@pytest.mark.needs("triton")
def test_hunt(runner, installed):
    command = [installed / "bin/cufence", "hunt", "--", *python(PYTORCH_EXAMPLES / "padding_index_read.py")]
    job = runner.spawn("job", command, variables(installed)).wait(runs=10)
    assert job.status == 1 and "SUMMARY: cufence: out-of-bounds read, add_rows" in job.stdout, job.summary


@pytest.mark.early
@pytest.mark.needs("vllm")
def test_vllm(runner, installed, tmp_path):
    cache = {"VLLM_CACHE_ROOT": os.environ.get("VLLM_CACHE_ROOT", tmp_path / "cache")}
    command = [installed / "bin/cufence", "run", "--", *serve(*BESIDE_OTHERS)]
    job = runner.spawn("job", command, {**variables(installed), **cache}).wait()
    assert job.status == 0 and "cufence: no findings in" in job.stderr, job.summary
    assert printed_result(job.stdout)["distinct"] > 10


@pytest.mark.parametrize(
    "flags, summary",
    [
        ([], "1 failed, 1 passed, 4 skipped"),
        pytest.param(["-n", "2"], "1 failed, 5 passed", marks=pytest.mark.needs("xdist")),
    ],
    ids=["one_process", "xdist"],
)
def test_pytest_plugin(runner, installed, flags, summary):
    (runner.folder / "test_loss.py").write_text(TESTS)
    (runner.folder / "pytest.ini").write_text("[pytest]\n")
    command = python("-m", "pytest", "--cufence", "--junitxml=results.xml", *flags, "test_loss.py")
    job = runner.spawn("job", command, variables(installed)).wait()
    assert job.status == 1 and summary in job.stdout, job.summary
    failure = ElementTree.parse(runner.folder / "results.xml").find(".//*[@name='test_loss[wrong]']/failure")
    assert "multilabel_margin_loss_forward_kernel" in failure.text and "test_loss.py:11" in failure.text


def test_torchrun_recipe(runner, installed):
    recipe = 'eval "$("$0" env)"; exec "$1" -m torch.distributed.run --standalone --nproc-per-node 2 "$2"'
    script = PYTORCH_EXAMPLES / "multilabel_margin_write.py"
    command = ["sh", "-c", recipe, installed / "bin/cufence", sys.executable, script]
    job = runner.spawn("job", command, variables(installed)).wait()
    assert job.status != 0
    finding = runner.report(runner.folder / "cufence-logs")["findings"][0]
    assert finding["kind"] == "out-of-bounds" and finding["process"]["rank"] in (0, 1)
