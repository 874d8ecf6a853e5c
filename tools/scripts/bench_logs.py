"""Times `cufence report` beside grep on made-up logs, in the page cache, that end in a failure."""

import argparse
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

RUNS = 3
PATTERN = "CUDA error|CUDA_ERROR_|_STATUS_|Xid |Assertion |Invalid __|Watchdog caught"
FAILURE = b"\n[rank3]: RuntimeError: CUDA error: an illegal memory access was encountered\n"


def training() -> bytes:
    """Eight ranks' metrics and progress bars, with a warning and a handled exception now and then."""
    chance = random.Random(1)
    lines = []
    for step in range(20_000):
        lines.append(
            f"[rank{step % 8}]: 2025-01-01 10:{step // 600:02}:{step // 10 % 60:02},{step % 1000:03} "
            f"INFO trainer.py:212 step {step} loss={chance.random():.5f} val_error={chance.random():.4f} "
            f"lr=3.0e-04 device=cuda:{step % 8} tokens/s={chance.randrange(90_000, 99_000)} "
            f"GPU memory {chance.uniform(60, 70):.1f} GiB\n"
        )
        if step % 10 == 0:
            lines.append(f"\x1b[32mEpoch 1: {step // 200}%|████▌     | {step}/20000 [01:02<03:04]\x1b[0m\r")
        if step % 1000 == 0:
            lines.append("node7:80:80 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[1] via P2P/CUMEM\n")
            lines.append("/srv/env/torch/amp.py:33: UserWarning: autocast is deprecated\n")
        if step == 10_000:
            lines.append(
                'Traceback (most recent call last):\n  File "data.py", line 9, in load\n    read()\n'
            )
            lines.append("OSError: truncated image, skipped\n")
    return "".join(lines).encode()


def one_line() -> bytes:
    return b"0.12345, " * 100_000


def assertions() -> bytes:
    line = (
        "../cuda/Indexing.cu:1289: pick: block: [{},0,0], thread: [{},0,0] Assertion `index < size` failed.\n"
    )
    return "".join(line.format(thread // 128, thread % 128) for thread in range(10_000)).encode()


def other_errors() -> bytes:
    line = "2025-01-01 10:00:00,123 ERROR loader.py:88 shard {} on GPU 3: download failed with status 503\n"
    return "".join(line.format(shard) for shard in range(10_000)).encode()


def peak_megabytes(command: list[str]) -> float:
    """From /proc while it runs: a child's getrusage would count this interpreter's memory too."""
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
        while child.poll() is None:
            for line in Path(f"/proc/{child.pid}/status").read_text().splitlines():
                if line.startswith("VmHWM:"):
                    peak = int(line.split()[1])
            time.sleep(0.001)
    return peak * 1024 / 1e6


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds(command: list[str], expected: bytes) -> float:
    """CPU time, which other work on the machine changes less than it does the time on the clock."""
    start = children_cpu_seconds()
    result = subprocess.run(command, capture_output=True, env={**os.environ, "LC_ALL": "C"}, check=False)
    elapsed = children_cpu_seconds() - start
    if result.returncode > 1 or expected not in result.stdout or result.stdout == b"0\n":
        sys.exit(f"{command[0]} did not find the failure")
    return elapsed


def compare(cufence: str, name: str, make: Callable[[], bytes], megabytes: int) -> None:
    with tempfile.NamedTemporaryFile(suffix=".log") as log:
        block = make()
        while log.tell() < megabytes * 1e6:
            log.write(block)
        log.write(FAILURE)
        log.flush()
        size = log.tell() / 1e6
        readers = {
            "cufence report": ([cufence, "report", log.name], b"illegal address"),
            "grep -E": (["grep", "-acE", PATTERN, log.name], b"\n"),
            "grep -F": (["grep", "-acF", "illegal memory access", log.name], b"\n"),
        }
        for reader, (command, expected) in readers.items():
            speed = size / statistics.median(seconds(command, expected) for _ in range(RUNS))
            print(
                f"{name:<18}{size:>8.0f}  {reader:<16}{speed:>8.0f}{peak_megabytes(command):>10.1f}",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cufence")
    parser.add_argument("--megabytes", type=int, default=2000)
    options = parser.parse_args()
    print(f"{'made-up log':<18}{'MB':>8}  {'reader':<16}{'MB/s':>8}{'peak MB':>10}")
    compare(options.cufence, "training", training, options.megabytes)
    compare(options.cufence, "one line", one_line, 100)
    compare(options.cufence, "only assertions", assertions, 20)
    compare(options.cufence, "only other errors", other_errors, 20)


if __name__ == "__main__":
    main()
