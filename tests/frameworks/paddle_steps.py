"""What the frees of Paddle's system allocator cost, on the made-up Paddle: paddle_steps.py BUILD

A step is 100 operators, each with a workspace and a result. Each way runs three times, in turns."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(sys.argv[1]).resolve()
SIZES = 4 << 10, 16 << 20
JOB = f"""
import paddle, statistics, time
for size in {SIZES}:
    tensor, seconds = paddle.full(size, 7), []
    for _ in range(12):
        start = time.perf_counter()
        for _ in range(100):
            tensor = paddle.convolve(tensor)
        assert tensor.last() == 7
        seconds.append(time.perf_counter() - start)
    print(statistics.median(seconds))
"""


def measure(front):
    variables = {
        "ROOT": str(ROOT),
        "BUILD": str(BUILD),
        "PYTHONPATH": str(ROOT / "tests/frameworks/packages"),
    }
    job = subprocess.run(
        [*front, sys.executable, "-Bc", JOB], env={**os.environ, **variables}, capture_output=True, text=True
    )
    if job.returncode:
        sys.exit(job.stderr)
    return [float(word) for word in job.stdout.split()]


with tempfile.TemporaryDirectory() as journals:
    cufence, chosen = (
        [BUILD / "bin/cufence", "run", "--dir", journals, "--"],
        ["env", "FLAGS_use_system_allocator=1"],
    )
    ways = {
        "native, with its pool": [],
        "native, system allocator": chosen,
        "cufence, frees that wait": [*chosen, *cufence],
        "cufence": cufence,
    }
    rounds = [{name: measure(front) for name, front in ways.items()} for _ in range(3)]
print(f"{'ms a step, with tensors of':28}", *(f"{size >> 10:8,} KiB" for size in SIZES))
for name in ways:
    medians = [statistics.median(times[name][column] for times in rounds) for column in range(len(SIZES))]
    print(f"{name:28}", *(f"{1000 * seconds:12.2f}" for seconds in medians))
