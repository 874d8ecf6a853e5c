"""What the scenarios share."""

import contextlib

import torch
from torch import nn

MIB = 1 << 20
WIDTH = 250


def ones(count):
    return torch.ones(count, device="cuda")


def empty_bytes(size):
    return torch.empty(size, dtype=torch.uint8, device="cuda")


def batch(rows=33):
    return torch.randn(rows, WIDTH, device="cuda")


def total(tensor):
    """For tensors of whole numbers, whose sum is exact."""
    return int(tensor.double().sum().item())


def perceptron():
    return nn.Sequential(nn.Linear(WIDTH, 500), nn.GELU(), nn.Linear(500, WIDTH), nn.LayerNorm(WIDTH)).cuda()


def train(network, forward=None):
    """The losses of six steps, always on the same data."""
    optimizer, losses = torch.optim.SGD(network.parameters(), 0.05), []
    torch.manual_seed(1)
    for _ in range(6):
        optimizer.zero_grad()
        inputs = batch()
        loss = ((network if forward is None else forward)(inputs) - inputs).square().mean()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def warm_up(step):
    """Libraries set themselves up in their first calls, which PyTorch wants on a side stream."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            step()
    torch.cuda.current_stream().wait_stream(side)


def capture(step, **options):
    """The graph, and what the step returned while it was captured."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, **options):
        output = step()
    return graph, output


@contextlib.contextmanager
def counting_replays():
    """torch.compile gives the same results when it falls back to running without graphs."""
    counts, replay = {"replays": 0}, torch.cuda.CUDAGraph.replay

    def counted_replay(graph):
        counts["replays"] += 1
        replay(graph)

    torch.cuda.CUDAGraph.replay = counted_replay
    try:
        yield counts
    finally:
        torch.cuda.CUDAGraph.replay = replay
