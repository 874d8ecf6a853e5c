"""Times short jobs natively and under cufence, taking turns: start_up.py BUILD [--real]"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 21


def milliseconds(command: list[str], variables: dict[str, str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, env={**os.environ, **variables}, check=True, capture_output=True)
    return 1000 * (time.perf_counter() - start)


def main(build: Path, real: bool, folder: str) -> None:
    jobs = {
        "Python, no GPU use": [sys.executable, "-c", "pass"],
        "a context and one launch": [f"{build}/examples/driver/write_past_end", "correct"],
    }
    common = {"CUFENCE_DIR": folder} if real else {"CUFENCE_DIR": folder, "LD_LIBRARY_PATH": f"{build}/sim"}
    ways: dict[str, tuple[list[str], dict[str, str]]] = {
        "native": ([], common),
        "LD_PRELOAD": ([], {**common, "LD_PRELOAD": f"{build}/lib/libcufence.so"}),
        "cufence run": ([f"{build}/bin/cufence", "run", "--"], common),
    }
    print(
        f"On the {'real' if real else 'simulated'} driver; ms, median (quartiles) of {ROUNDS} after a warm-up"
    )
    for name, job in jobs.items():
        times: dict[str, list[float]] = {way: [] for way in ways}
        for _ in range(ROUNDS + 1):
            for way, (front, variables) in ways.items():
                times[way].append(milliseconds(front + job, variables))
        for way, all_times in times.items():
            low, median, high = statistics.quantiles(all_times[1:])
            added = median - statistics.median(times["native"][1:])
            print(f"{name:26}{way:13}{median:7.1f} ({low:.1f} to {high:.1f}) {added:+7.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as journals:
        main(Path(sys.argv[1]).resolve(), "--real" in sys.argv, journals)
