# A made-up bug, with no public report.
# Finding: device-assert in IndexSelectBackward0, with the forward line and the line that changed the indices.
# Without cufence: "device-side assert triggered", from a later call.
# With the argument `correct`: the next batch gets a tensor of its own.
import sys

import torch

x = torch.ones(100, 64, device="cuda", requires_grad=True)
picks = torch.arange(50, device="cuda")
y = x.index_select(0, picks)
next_batch = picks.clone() if "correct" in sys.argv else picks.data
next_batch.add_(70)
y.sum().backward()
print("sum of the gradient (should be 3200.0):", x.grad.sum().item())
