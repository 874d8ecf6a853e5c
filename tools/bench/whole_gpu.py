"""The workloads that need an 80 GB GPU to themselves: training near a full GPU, and vLLM with graphs.

Each runs natively, and under cufence with its default options.
"""

from __future__ import annotations

import argparse
import importlib.util
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from device_memory import DeviceMemory
from measuring import quartiles

ROOT = Path(__file__).resolve().parents[2]
LEAST_MEMORY = 80e9
PAIRS = 3  # of jobs; one process is a few percent faster than the next
ROUNDS = 20


class Job:
    """A process that prints lines of RESULT and JSON."""

    def __init__(self, *words: object) -> None:
        self.process = subprocess.Popen(
            list(map(str, words)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=1,
            text=True,
            errors="replace",
        )

    def next_result(self) -> dict[str, Any]:
        assert self.process.stdout
        output = ""
        for line in self.process.stdout:
            if found := re.search(r"RESULT (\{.*\})", line):
                return dict(json.loads(found[1]))
            output += line
        sys.exit(f"{output[-3000:]}\nwhole_gpu.py: a job gave no result, and status {self.process.wait()}")

    def ask(self, line: object = "") -> dict[str, Any]:
        print(line, file=self.process.stdin)
        return self.next_result()

    def end(self) -> None:
        output = self.process.communicate()[0]
        if self.process.returncode:
            sys.exit(f"{output[-3000:]}\nwhole_gpu.py: a job ended with status {self.process.returncode}")


def print_row(name: str, native: float, guarded: float) -> None:
    print(f"  {name:30} native {native:9.6g}   guard {guarded:9.6g}   {guarded / native:6.3f}x", flush=True)


def near_a_full_gpu(under_cufence: list[object]) -> None:
    """All import PyTorch at once, and then run in turn. Each pair is printed."""
    words = [sys.executable, Path(__file__).with_name("full_gpu.py")]
    pairs = [(Job(*words), Job(*under_cufence, *words)) for _ in range(PAIRS)]
    for pair in pairs:
        for job in pair:
            job.next_result()
    for native_job, guarded_job in pairs:
        native = native_job.ask()
        native_job.end()
        guarded = guarded_job.ask(native["batch"])
        guarded_job.end()
        print_row("the largest batch", native["largest"], guarded["largest"])
        print_row("changing lengths, ms a step", 1000 * native["seconds"], 1000 * guarded["seconds"])


def vllm(under_cufence: list[object], folder: Path) -> None:
    """All import vLLM at once, and then start their engines in turn. The first only fills the compile cache.
    The native ones come next, since vLLM counts memory that others free meanwhile as its own gain, and a
    guarded engine frees some when it is idle. Then they take turns at decoding, in pairs. The round with the
    median ratio counts, and the fewest blocks under cufence."""
    words = [sys.executable, ROOT / "tests/gpu/jobs/serve.py", "--timed", "--after"]
    natively: list[object] = []
    prefixes = [natively] * (1 + PAIRS) + [under_cufence] * PAIRS
    gates = [folder / f"gate-{number}" for number in range(len(prefixes))]
    jobs = [Job(*prefix, *words, gate) for prefix, gate in zip(prefixes, gates)]
    try:
        gates[0].touch()
        jobs[0].next_result()
        jobs[0].end()
        blocks = []
        for job, gate in zip(jobs[1:], gates[1:]):
            gate.touch()
            blocks.append(job.next_result()["blocks"])
        pairs = list(zip(jobs[1 : 1 + PAIRS], jobs[1 + PAIRS :]))
        rates = [[job.ask()["tokens_per_s"] for job in pair] for _ in range(ROUNDS) for pair in pairs]
        for job in jobs[1:]:
            job.end()
    finally:
        for job in jobs:
            job.process.terminate()
    rates.sort(key=lambda pair: pair[1] / pair[0])
    print_row("tokens a second", *rates[len(rates) // 2])
    print("    quartiles {:.3f} {:.3f}".format(*quartiles([guarded / native for native, guarded in rates])))
    print_row("KV blocks", statistics.median(blocks[:PAIRS]), min(blocks[PAIRS:]))
    print("    native", blocks[:PAIRS], "guard", blocks[PAIRS:])


def main() -> None:
    build = ROOT / os.environ.get("CUFENCE_TEST_BUILD", "build")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=["torch", "vllm"], default=["torch", "vllm"])
    parser.add_argument("--cufence", default=str(build / "bin/cufence"), metavar="COMMAND")
    arguments = parser.parse_args()
    try:
        large_enough = DeviceMemory().total() >= LEAST_MEMORY
    except OSError as error:
        print(f"whole_gpu.py: skipped, no GPU ({error})")
        return
    with tempfile.TemporaryDirectory() as folder:
        under_cufence = [arguments.cufence, "run", "--dir", Path(folder, "journals"), "--"]
        for name in arguments.workloads:
            if not large_enough or importlib.util.find_spec(name) is None:
                print(f"{name}: skipped, it needs that package and an 80 GB GPU")
            elif name == "torch":
                print("torch: training near a full GPU", flush=True)
                near_a_full_gpu(under_cufence)
            else:
                print("vllm: a made-up Qwen3 of 8 layers, with graphs", flush=True)
                vllm(under_cufence, Path(folder))


if __name__ == "__main__":
    main()
