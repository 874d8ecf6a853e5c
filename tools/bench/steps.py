"""Step time and device memory of workloads under cufence, beside native and the usual alternatives.

The modes take turns within each round. A ratio is the median over the rounds of a mode's time by native's in
the same round, with the quartiles beside it. Memory is the peak after warming up, context included,
as NVML sees it. Nothing else may use the GPU meanwhile.
"""

from __future__ import annotations

import argparse
import importlib.metadata
import importlib.util
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from catalogue import CUFENCE_MODES, DEFAULT_MODES, MODES, PEERS, WORKLOADS
from device_memory import DeviceMemory
from measuring import Measurement, Worker, measure, quartiles, teams_for


def parse_arguments() -> argparse.Namespace:
    build = Path(__file__).resolve().parents[2] / os.environ.get("CUFENCE_TEST_BUILD", "build")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modes", nargs="+", choices=MODES, default=DEFAULT_MODES, help="native always runs")
    parser.add_argument("--workloads", nargs="+", choices=list(WORKLOADS), default=list(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument(
        "--profile",
        nargs="?",
        type=lambda text: Path(text).resolve(),
        const=build / "tests/driver/libsampler.so",
        metavar="SAMPLER",
        help="also say how much of a step is spent in the job's code, cufence's and the driver's",
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every measurement here")
    parser.add_argument("--cufence", default=str(build / "bin/cufence"), metavar="COMMAND")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if arguments.profile and not arguments.profile.is_file():
        parser.error(f"--profile needs {arguments.profile}; make bench-profile builds it")
    arguments.modes = list(dict.fromkeys(["native", *arguments.modes]))
    return arguments


def prefix(mode: str, cufence: str, journals: Path) -> list[str]:
    if mode in CUFENCE_MODES:
        return [cufence, "run", *CUFENCE_MODES[mode], "--dir", str(journals / mode), "--"]
    return PEERS.get(mode, [])


def summarize(result: Measurement, native: Measurement) -> dict[str, Any]:
    if result.failure or native.failure:
        return {"failure": result.failure or "the native run failed"}
    ratios = [own / theirs for own, theirs in zip(result.seconds, native.seconds)]
    return {
        "seconds": result.seconds,
        "median_seconds": statistics.median(result.seconds),
        "ratio": statistics.median(ratios),
        "lowest_ratio": min(ratios),
        "highest_ratio": max(ratios),
        "quartiles": quartiles(ratios),
        "peak_bytes": result.peak_bytes,
        "parts": {part: share * statistics.median(ratios) for part, share in result.shares.items()},
    }


def print_row(mode: str, row: dict[str, Any]) -> None:
    if "failure" in row:
        print(f"  {mode:18} FAILED: {row['failure']}", flush=True)
        return
    ratio = "" if mode == "native" else "{ratio:6.3f}x ({quartiles[0]:.2f}-{quartiles[1]:.2f})".format(**row)
    milliseconds, gigabytes = 1000 * row["median_seconds"], row["peak_bytes"] / 1e9
    parts = "".join(f"  {part} {ratio:.3f}" for part, ratio in row["parts"].items())
    print(f"  {mode:18} {milliseconds:9.2f} ms  {ratio:22} {gigabytes:6.2f} GB{parts}", flush=True)


def coverage(cufence: str, journals: Path) -> dict[str, int] | None:
    """What cufence watched. None unless it saw launches and found nothing, as the times then mean little."""
    report = subprocess.run([cufence, "report", "--json", str(journals)], stdout=subprocess.PIPE, check=False)
    counts = json.loads(report.stdout)["coverage"] if report.returncode == 0 else None
    return counts if counts and counts["launches"] else None


def benchmark(arguments: argparse.Namespace, memory: DeviceMemory, journals: Path) -> dict[str, Any]:
    prefixes = {mode: prefix(mode, arguments.cufence, journals) for mode in arguments.modes}
    for mode, words in prefixes.items():
        if words and not shutil.which(words[0]):
            sys.exit(f"steps.py: mode {mode} needs {words[0]}, which was not found")
    record: dict[str, Any] = {"gpu": memory.model(), "torch": importlib.metadata.version("torch")}
    print(f"{record['gpu']}, PyTorch {record['torch']}, {arguments.rounds} rounds")
    print("time a step, ratio to native (quartiles), peak device memory")

    record["workloads"] = {}
    count = max(teams_for(name, arguments.rounds) for name in arguments.workloads)
    teams = [{mode: Worker(words) for mode, words in prefixes.items()} for _ in range(count)]
    try:
        for name in arguments.workloads:
            print(f"{name}: {WORKLOADS[name].description}", flush=True)
            if importlib.util.find_spec(WORKLOADS[name].needs) is None:
                print(f"  skipped, {sys.executable} has no {WORKLOADS[name].needs}")
                continue
            results = measure(name, teams, arguments.rounds, memory, arguments.profile)
            record["workloads"][name] = {
                mode: summarize(results[mode], results["native"]) for mode in results
            }
            for mode, row in record["workloads"][name].items():
                print_row(mode, row)
    finally:
        record["statuses"] = {mode: max((team[mode].close() for team in teams), key=abs) for mode in prefixes}
    watched = [mode for mode in prefixes if mode in CUFENCE_MODES]
    record["coverage"] = {mode: coverage(arguments.cufence, journals / mode) for mode in watched}
    return record


def problems(record: dict[str, Any]) -> list[str]:
    found = [f"{mode} exited with status {status}" for mode, status in record["statuses"].items() if status]
    for mode, counts in record["coverage"].items():
        if not counts:
            found.append(f"{mode} left no clean report with launches in it")
    for name, rows in record["workloads"].items():
        found += [f"{name} failed in mode {mode}" for mode, row in rows.items() if "failure" in row]
    return found


def main() -> int:
    arguments = parse_arguments()
    try:
        memory = DeviceMemory()
    except OSError as error:
        print(f"bench-gpu: skipped, no GPU ({error})")
        return 0
    if importlib.util.find_spec("torch") is None:
        print(f"bench-gpu: skipped, {sys.executable} has no PyTorch")
        return 0
    with tempfile.TemporaryDirectory() as journals:
        record = benchmark(arguments, memory, Path(journals))
    if arguments.json:
        arguments.json.write_text(json.dumps(record, indent=2) + "\n")
    found = problems(record)
    for problem in found:
        print(f"steps.py: {problem}", file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
