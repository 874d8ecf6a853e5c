"""A job of whole_gpu.py: training in what 62 GiB of other tensors leave of an 80 GB GPU. Prints JSON.

It waits for a line of standard input, and finds the largest batch that fits. Then it times steps of changing
lengths, with the batch that was on that line, or else with 85% of that largest one.
"""

from __future__ import annotations

import json
import random
import time

import torch
import torch._dynamo  # The optimizer would import it later, while other jobs wait.
from torch import nn

BALLAST, WIDTH, LONGEST, TIMED_STEPS = 62 << 30, 1024, 256, 12


class Training:
    def __init__(self) -> None:
        with torch.device("cuda"):
            layer = nn.TransformerEncoderLayer(WIDTH, 16, 4 * WIDTH, batch_first=True)
            self.network = nn.TransformerEncoder(layer, 24, enable_nested_tensor=False).bfloat16()
        self.optimizer = torch.optim.AdamW(self.network.parameters(), fused=True)

    def step(self, batch: int, length: int = LONGEST) -> None:
        self.optimizer.zero_grad()
        inputs = torch.randn(batch, length, WIDTH, device="cuda", dtype=torch.bfloat16)
        self.network(inputs).float().mean().backward()
        self.optimizer.step()

    def largest_batch(self) -> int:
        fits, fails = 1, 96
        self.step(fits)
        while fails - fits > 1:
            batch = (fits + fails) // 2
            try:
                self.step(batch)
                fits = batch
            except torch.cuda.OutOfMemoryError:
                fails = batch
            torch.cuda.empty_cache()
        return fits

    def seconds_a_step(self, batch: int) -> float:
        lengths = random.Random(0)
        self.step(batch)
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(TIMED_STEPS):
            self.step(batch, lengths.randint(LONGEST // 2, LONGEST))
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / TIMED_STEPS


def main() -> None:
    print("RESULT {}", flush=True)
    wanted = input()
    torch.backends.cuda.enable_cudnn_sdp(False)  # which would plan anew for each length
    ballast = torch.empty(BALLAST, dtype=torch.uint8, device="cuda")
    ballast[:8].zero_()
    training = Training()
    largest = training.largest_batch()
    batch = int(wanted) if wanted else int(0.85 * largest)
    print(
        "RESULT", json.dumps({"largest": largest, "batch": batch, "seconds": training.seconds_a_step(batch)})
    )


if __name__ == "__main__":
    main()
