# Report: https://github.com/pytorch/pytorch/issues/126946 (this is a stand-in with the same mistake)
# Finding: race in the copy from the 16,384-byte pinned buffer, which is refilled while that copy is queued.
# Without cufence: earlier rows get a later row's values.
# With the argument `correct`: the host waits for each copy.
import sys

import torch

rows = torch.zeros(4, 4096, device="cuda")
staging = torch.empty(4096, pin_memory=True)
for number, row in enumerate(rows):
    staging.fill_(number)
    torch.cuda._sleep(200_000_000)  # stands for a step's work
    row.copy_(staging, non_blocking=True)
    if "correct" in sys.argv:
        torch.cuda.current_stream().synchronize()
print("wrong rows (should be 0):", (rows[:, 0].cpu() != torch.arange(4)).sum().item())
