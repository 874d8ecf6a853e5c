"""vLLM gives its native tokens under cufence, and an index past its KV cache is reported.

Tokens are comparable only between runs that load the same compiled kernels. So one native run fills the
compile cache first, while the runs that are compared import vLLM and then wait for a file.
"""

import json
import os
import re

import pytest
from expectations import PYTORCH_NOTE, assert_cause, assert_silent, notes_with
from machine import JOBS
from running import python

pytestmark = pytest.mark.needs("torch", "vllm")

LAYERS, KV_MIB = 8, 1024
# With these, vLLM does not size its KV cache by the device's free memory. They are not in the cache's key.
BESIDE_OTHERS = ["--kv-mib", KV_MIB, "--utilization", 0.02]
# The options of each native run.
ENGINES = {
    "graphs": [],
    "eager": ["--eager"],
    "child": [],
    "sleep_mode": ["--engine", json.dumps({"enable_sleep_mode": True})],
}
# The engine whose compile cache each one loads. Sleep mode is in the cache's key.
CACHES = {"graphs": "graphs", "child": "graphs", "sleep_mode": "sleep_mode"}


def serve(*options):
    return python(JOBS / "serve.py", "--layers", LAYERS, *options)


def printed_result(stdout):
    (text,) = re.findall(r"RESULT (\{.*\})", stdout)
    return json.loads(text)


class Server:
    """One test's runs of vLLM."""

    def __init__(self, runner, shared, engine):
        self.runner, self.shared, self.engine = runner, shared, engine
        self.gate = runner.folder / "gate"
        self.variables = {
            "VLLM_CACHE_ROOT": os.environ.get("VLLM_CACHE_ROOT", shared.folder / "vllm-cache"),
            "VLLM_ENABLE_V1_MULTIPROCESSING": int(engine == "child"),
        }

    def fill_cache(self):
        if self.engine in CACHES:
            cache = CACHES[self.engine]
            job = serve(*BESIDE_OTHERS, *ENGINES[cache])
            variables = {**self.variables, "VLLM_ENABLE_V1_MULTIPROCESSING": 0}
            self.shared.output(f"vllm-cache-{cache}", lambda: self.runner.spawn("compile", job, variables))

    def start_checked(self, *options):
        return self.runner.start(serve(*options, "--after", self.gate), env=self.variables)

    def native_result(self, while_running=lambda: None):
        def start():
            gate = self.runner.folder / "native-gate"
            job = serve(*BESIDE_OTHERS, *ENGINES[self.engine], "--after", gate)
            process = self.runner.spawn("native", job, self.variables)
            self.fill_cache()
            gate.touch()
            while_running()
            return process

        return printed_result(self.shared.output(f"vllm-{self.engine}", start))

    def compare(self, *options, alone=False):
        """Returns the outcome under cufence, and the result that it printed."""
        job = self.start_checked(*options)
        native = self.native_result() if alone else self.native_result(while_running=self.gate.touch)
        self.gate.touch()
        outcome = self.runner.finish(job)
        assert_silent(outcome)
        result = printed_result(job.stdout)
        assert native["distinct"] > 10, "the native tokens are no use as a reference"
        for name in "checksum", "sampled", "backend":
            assert result[name] == native[name], (name, result, native)
        coverage = outcome.report["coverage"]  # On a nearly full GPU, most small tensors have redzones only.
        assert coverage["guarded"] > 500 and coverage["guarded"] + coverage["redzoned"] > 1000, coverage
        assert notes_with(outcome, PYTORCH_NOTE)
        return outcome, result


@pytest.mark.early
@pytest.mark.parametrize("engine", ["graphs", "eager", "child"])
def test_tokens(runner, shared, engine):
    _, result = Server(runner, shared, engine).compare(*BESIDE_OTHERS, *ENGINES[engine])
    assert result["engine_is_a_child"] == (engine == "child")


@pytest.mark.early
def test_sleep_mode_without_sleeping(runner, shared):
    """The weights and the KV cache are then in a pool with its own allocator."""
    outcome, _ = Server(runner, shared, "sleep_mode").compare(*BESIDE_OTHERS, *ENGINES["sleep_mode"])
    assert outcome.report["coverage"]["unchecked"] >= LAYERS
    assert notes_with(outcome, "MemPool")


@pytest.mark.alone
def test_sleep_and_wake(runner, shared):
    """vLLM asserts that the device has more free memory after it has gone to sleep."""
    outcome, _ = Server(runner, shared, "sleep_mode").compare(*BESIDE_OTHERS, "--sleep", alone=True)
    assert "Sleep mode freed" in outcome.job.stdout + outcome.job.stderr


@pytest.mark.alone
def test_utilization_of_a_real_server(runner, shared):
    _, result = Server(runner, shared, "graphs").compare("--utilization", 0.9, alone=True)
    assert result["kv"] > 0.9 * result["device"] - 4096, result  # the model is small


def assert_past_the_kv_cache(outcome, access):
    assert "STARTED" in outcome.job.stdout, outcome.job.summary
    finding = assert_cause(outcome, "out-of-bounds", access=access, size=(KV_MIB << 20) // LAYERS)
    assert finding["distance"] >= 0
    functions = [frame.get("function", "") for frame in finding["allocated"]["python"]]
    assert any("allocate_kv_cache" in function for function in functions), functions


@pytest.mark.early
def test_slot_past_the_kv_cache(runner, tmp_path):
    """This run has an empty cache, so it also shows that vLLM compiles under cufence."""
    variables = {"VLLM_CACHE_ROOT": tmp_path / "cache", "VLLM_ENABLE_V1_MULTIPROCESSING": 0}
    assert_past_the_kv_cache(runner.run(serve(*BESIDE_OTHERS, "--plant", "slot"), env=variables), "write")


@pytest.mark.early
def test_block_past_the_kv_cache(runner, shared):
    server = Server(runner, shared, "graphs")
    job = server.start_checked(*BESIDE_OTHERS, "--plant", "block")
    server.fill_cache()
    server.gate.touch()
    assert_past_the_kv_cache(runner.finish(job), "read")
