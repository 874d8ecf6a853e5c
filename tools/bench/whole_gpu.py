"""The workloads that need an 80 GB GPU to themselves: training near a full GPU, and vLLM with graphs.

Each runs natively, and then under cufence with its default options.
"""

from __future__ import annotations

import argparse
import importlib.util
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from device_memory import DeviceMemory

ROOT = Path(__file__).resolve().parents[2]
LEAST_MEMORY = 80e9


def start(*words: object) -> subprocess.Popen[str]:
    return subprocess.Popen(
        list(map(str, words)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )


def result_of(process: subprocess.Popen[str]) -> dict[str, Any]:
    output = process.communicate()[0]
    found = re.search(r"RESULT (\{.*\})", output)
    if process.returncode or not found:
        sys.exit(f"{output[-3000:]}\nwhole_gpu.py: a job ended with status {process.returncode}")
    return dict(json.loads(found[1]))


def print_row(name: str, native: float, guarded: float) -> None:
    print(f"  {name:30} native {native:9.6g}   guard {guarded:9.6g}   {guarded / native:5.2f}x", flush=True)


def near_a_full_gpu(under_cufence: list[object]) -> None:
    job = [sys.executable, Path(__file__).with_name("full_gpu.py")]
    native = result_of(start(*job))
    guarded = result_of(start(*under_cufence, *job, native["batch"]))
    print_row("the largest batch", native["largest"], guarded["largest"])
    print_row("changing lengths, ms a step", 1000 * native["seconds"], 1000 * guarded["seconds"])


def vllm(under_cufence: list[object], folder: Path) -> None:
    """All three import vLLM at once, and then take turns. The first only fills the compile cache."""
    job = [sys.executable, ROOT / "tests/gpu/jobs/serve.py", "--repeats", 7, "--after"]
    gates = [folder / name for name in ("compile", "native", "guard")]
    processes = [start(*prefix, *job, gate) for prefix, gate in zip(([], [], under_cufence), gates)]
    results = []
    try:
        for process, gate in zip(processes, gates):
            gate.touch()
            results.append(result_of(process))
    finally:
        for process in processes:
            process.terminate()
    _, native, guarded = results
    print_row("tokens a second", native["tokens_per_s"], guarded["tokens_per_s"])
    print_row("KV blocks", native["blocks"], guarded["blocks"])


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
