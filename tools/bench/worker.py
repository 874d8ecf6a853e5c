"""One mode's process, driven by steps.py through standard input and output, a line each way.

It imports the frameworks once and never touches the GPU. Each workload runs in a forked child, so that it
inherits no memory from the one before.

    WORKLOAD                starts the child       "ready", once it has warmed up
    NUMBER                  times that many steps  the seconds a step
    profile NUMBER SAMPLER  profiles them          each part's share of the time, as JSON
    end                     ends the child         "ended STATUS", which also comes unasked if it fails
"""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import sys
import time
import traceback

import sampling
import torch
import workloads
from catalogue import ANSWER, WORKLOADS

WARM_UP_STEPS = 3


def answer(text: object) -> None:
    print(ANSWER, text, flush=True)


def request() -> str:
    """Unbuffered, as parent and child read from the same pipe."""
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as pipe:
        return pipe.readline().decode().strip()


def seconds_a_step(step: workloads.Step, count: int) -> float:
    step()  # the GPU has just been another process's
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(count):
        step()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / count


def serve(name: str) -> None:
    torch.manual_seed(0)
    step = getattr(importlib.import_module(WORKLOADS[name].module), name)()
    seconds_a_step(step, WARM_UP_STEPS - 1)
    # Cores differ in speed, so each mode gets the same one. Threads that have started keep the others.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    answer("ready")
    while (words := request().split(maxsplit=2)) not in ([], ["end"]):
        if words[0] == "profile":
            stacks = sampling.stacks_during(words[2], lambda: seconds_a_step(step, int(words[1])))
            answer(json.dumps(sampling.shares(stacks)))
        else:
            answer(seconds_a_step(step, int(words[0])))


def serve_in_child(name: str) -> int:
    child = os.fork()
    if child == 0:
        try:
            serve(name)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    return os.waitpid(child, 0)[1]


def main() -> None:
    # Slow imports that each child would otherwise repeat. Optimizers need the first.
    for module in "torch._dynamo", "torchvision":
        with contextlib.suppress(ImportError):
            importlib.import_module(module)
    while name := request():
        if name in WORKLOADS:  # any other request was meant for a child that has died
            answer(f"ended {serve_in_child(name)}")


if __name__ == "__main__":
    main()
