"""Drives one worker a mode, so that only one of them is timing at any moment."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import repeat
from pathlib import Path

from catalogue import ANSWER, WORKLOADS
from device_memory import DeviceMemory

PROFILED_TURNS = 10
CPU_BOUND_TEAMS = 5
CPU_BOUND_TURNS = 2  # in place of each one


class WorkloadFailed(Exception):
    pass


@dataclass
class Measurement:
    seconds: list[float] = field(default_factory=list)  # a step, in each round
    shares: dict[str, float] = field(default_factory=dict)  # of the time, by whose code it was in
    peak_bytes: int = 0
    failure: str | None = None


class Worker:
    """The other end of worker.py."""

    def __init__(self, prefix: list[str]) -> None:
        self._process = subprocess.Popen(
            [*prefix, sys.executable, str(Path(__file__).with_name("worker.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env={"CUDA_DEVICE_ORDER": "PCI_BUS_ID", **os.environ},  # the order that NVML counts in
        )

    def ask(self, request: object) -> str:
        assert self._process.stdin and self._process.stdout
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(f"{request}\n".encode())
        for raw in self._process.stdout:
            line = raw.decode(errors="replace")
            if not line.startswith(ANSWER):
                sys.stderr.write(line)
                continue
            answer = line[len(ANSWER) :].strip()
            if answer.startswith("ended") and (request, answer) != ("end", "ended 0"):
                raise WorkloadFailed(f"its process {answer.replace('ended', 'ended with wait status')}")
            return answer
        raise WorkloadFailed(f"its worker exited with status {self._process.wait()}")

    def close(self) -> int:
        rest = self._process.communicate()[0]
        sys.stderr.write(rest.decode(errors="replace"))
        return self._process.returncode


def settled_use(memory: DeviceMemory) -> int:
    previous, used = -1, memory.used()
    deadline = time.monotonic() + 2
    while used != previous and time.monotonic() < deadline:
        time.sleep(0.05)
        previous, used = used, memory.used()
    return used


def peak_and_end(worker: Worker, steps: int, memory: DeviceMemory) -> int:
    """The device's highest use during one more turn, less its use once that process has gone.

    NVML's figures for single processes would be simpler, but in a container their ids are the host's.
    """
    peak = memory.used()
    with ThreadPoolExecutor(1) as pool:
        turn = pool.submit(worker.ask, steps)
        while not turn.done():
            time.sleep(0.002)
            peak = max(peak, memory.used())
    turn.result()
    worker.ask("end")
    return peak - settled_use(memory)


def quartiles(ratios: list[float]) -> list[float]:
    return [sorted(ratios)[len(ratios) * quarter // 4] for quarter in (1, 3)]


def teams_for(name: str, rounds: int) -> int:
    """A team has one worker of each mode."""
    return CPU_BOUND_TEAMS if WORKLOADS[name].cpu_bound and rounds > 1 else 1


def measure(
    name: str, teams: list[dict[str, Worker]], rounds: int, memory: DeviceMemory, sampler: Path | None
) -> dict[str, Measurement]:
    """One workload in every mode. A mode that fails drops out, and the others go on."""
    teams = teams[: teams_for(name, rounds)]
    steps, turns = WORKLOADS[name].steps, 1 if len(teams) == 1 else CPU_BOUND_TURNS
    modes = list(teams[0])
    results = {mode: Measurement() for mode in modes}

    def attempt(workers: dict[str, Worker], mode: str, stage: str) -> None:
        worker, result = workers[mode], results[mode]
        if result.failure:
            return
        try:
            if stage == "start":
                worker.ask(name)
            elif stage == "time":
                result.seconds.append(float(worker.ask(steps // turns)))
            elif stage == "profile":
                result.shares = json.loads(worker.ask(f"profile {PROFILED_TURNS * steps} {sampler}"))
            else:
                result.peak_bytes = peak_and_end(worker, steps, memory)
        except WorkloadFailed as failure:
            result.failure = f"{failure} (stage: {stage})"

    for team in teams:
        with ThreadPoolExecutor(len(modes)) as pool:
            list(pool.map(attempt, repeat(team), modes, repeat("start")))
        for number in range(rounds * turns):
            first = number % len(modes)
            for mode in modes[first:] + modes[:first]:
                attempt(team, mode, "time")
        for mode in modes if sampler and team is teams[-1] else []:
            attempt(team, mode, "profile")
        for mode in modes:
            attempt(team, mode, "end")
    return results
