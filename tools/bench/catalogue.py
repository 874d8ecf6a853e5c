"""The benchmark's workloads and modes."""

from __future__ import annotations

from typing import NamedTuple


class Workload(NamedTuple):
    description: str
    steps: int  # in one timed turn, which then lasts about 0.15 s on an H100
    # Where the CPU is the limit, its speed changes from one moment and one process to the next. Such a
    # workload gets shorter turns and more rounds, in several interpreters of each mode.
    cpu_bound: bool = False
    module: str = "workloads"  # which has a function of the workload's name
    needs: str = "torch"


WORKLOADS = {
    "gpt2": Workload("GPT-2-size training, 8x1024, bf16", 3),
    "resnet50": Workload("ResNet-50 training, batch 128, bf16", 3),
    "one_token": Workload("12-layer forward, one token", 40, cpu_bound=True),
    "tiny_adds": Workload("1,000 tiny adds", 16, cpu_bound=True),
    "graph_replay": Workload("the one-token forward as a graph", 150),
    "streams": Workload("matrix products on four streams", 30),
    "changing_shapes": Workload("4 perceptrons, a new batch size each step", 30),
    "kv_cat": Workload("a KV cache of 24 layers, grown by cat", 100, cpu_bound=True),
    "masks": Workload("masks, sort and unique", 30),
    "cornell_box": Workload(
        "Mitsuba's Cornell box, 256x256, 64 samples", 8, module="rendering", needs="mitsuba"
    ),
    "gradient_step": Workload(
        "a gradient step through it, 4 samples", 4, module="rendering", needs="mitsuba"
    ),
}

# Each with its flags. The last two show what naming the launch costs: by a mark after each, or not at all.
CUFENCE_MODES = {
    "guard": ["--mode", "guard"],
    "record": ["--mode", "record"],
    "strict": ["--mode", "strict"],
    "guard-marks": ["--evidence", "marks,record,kernel-log"],
    "guard-unnamed": ["--evidence", "record,kernel-log"],
}
PEERS = {
    "launch-blocking": ["env", "CUDA_LAUNCH_BLOCKING=1"],
    "compute-sanitizer": ["compute-sanitizer", "--target-processes", "all"],
}
DEFAULT_MODES = ["native", "guard", "record", "strict", "launch-blocking"]
MODES = ["native", *CUFENCE_MODES, *PEERS]

# Marks a worker's answers among whatever else reaches its standard output.
ANSWER = "answer:"
