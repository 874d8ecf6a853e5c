"""Seeded random programs of allocations, streams and captures, whose sums and statistics are exact."""

import os
import random

import torch
from common import batch, capture, perceptron, total

SIZES = 1, 7, 128, 1001, 4096, 65_537, 262_144, 524_289, 1_500_001, 6_000_000


def mixed(one, other):
    """Keeps the values small whole numbers."""
    count = min(len(one), len(other))
    return (one[:count] * 3 + other[:count]) % 251


def fresh(choose):
    return torch.full((choose.choice(SIZES),), choose.randrange(251), dtype=torch.int32, device="cuda")


def compute(choose, inputs, side):
    """Tensors come and go in no order, on two streams. Returns a few of those that are left."""
    live = list(inputs)
    for _ in range(choose.randrange(3, 30)):
        one, other, action = choose.choice(live), choose.choice(live), choose.randrange(6)
        if action == 0:
            live.append(fresh(choose))
        elif action == 1:
            live.append(torch.cat([one, other])[: SIZES[-1]].flip(0))
        elif action == 2 and len(live) > 1:
            live.pop(choose.randrange(len(live)))
        elif action == 3:
            main = torch.cuda.current_stream()
            side.wait_stream(main)
            with torch.cuda.stream(side):
                live.append(mixed(one, other))
            main.wait_stream(side)
            live[-1].record_stream(main)
        else:
            live.append(mixed(one, other))
    return [tensor + 1 for tensor in choose.sample(live, min(3, len(live)))]


def chain_of_graphs(seed, pool, side):
    """Each graph takes the outputs of the one before, and must give what the same steps give eagerly."""

    def start():
        choose = random.Random(seed)
        return choose, [fresh(choose) for _ in range(2)]

    choose, inputs = start()
    graphs, outputs = [], inputs
    for _ in range(3):
        graph, outputs = capture(lambda given=outputs: compute(choose, given, side), pool=pool)
        graphs.append(graph)
    sums = []
    for step in range(3):
        inputs[0].fill_(step)
        for graph in graphs:
            graph.replay()
        choose, expected = start()
        expected[0].fill_(step)
        for _ in graphs:
            expected = compute(choose, expected, side)
        assert all(map(torch.equal, outputs, expected)), (seed, step)
        sums.append(sum(map(total, outputs)))
    return graphs, sums


def random_graphs():
    side, sums, kept = torch.cuda.Stream(), [], []
    for seed in range(40):
        if seed % 4 == 0:
            pool = torch.cuda.graph_pool_handle()
            kept = kept[-2:]
        graphs, chain_sums = chain_of_graphs(seed, pool, side)
        kept.append(graphs)
        sums.append(chain_sums)
    return sums


def random_statistics():
    """Only requested bytes are compared: among equal blocks, the allocator chooses by address."""

    def requested():
        return torch.cuda.memory_stats()["requested_bytes.all.current"]

    choose, live, books = random.Random(1), [], []
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    before = requested()
    for step in range(3000):
        if live and choose.random() < 0.48:
            live.pop(choose.randrange(len(live)))
        else:
            live.append(fresh(choose))
        if step % 300 == 299:
            torch.cuda.empty_cache()
            books.append([sum(map(total, live)), requested() - before])
    return books


def steady_statistics():
    """The loop is long enough for the allocator's calls to come in batches, from autograd's thread too."""

    def step():
        network.zero_grad()
        output = network(batch())
        output.sum().backward()
        return output.detach()

    network, books = perceptron(), []
    step()
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_stats()
    for steps in 150, 1, 70:
        for _ in range(steps):
            output = step()
        blocks = [block for segment in torch.cuda.memory_snapshot() for block in segment["blocks"]]
        assert output.data_ptr() in [block["address"] for block in blocks]
        now = torch.cuda.memory_stats()
        for name in "allocation.all.allocated", "allocation.all.freed", "requested_bytes.all.peak":
            books.append(now[name] - before[name])
    step()
    activities = [torch.profiler.ProfilerActivity.CPU]
    with torch.profiler.profile(activities=activities, profile_memory=True) as profile:
        step()
    allocating = sum(event.self_device_memory_usage != 0 for event in profile.events())
    assert allocating
    return books, allocating


def growth_in_a_long_loop():
    """Nothing asks for the books meanwhile, so cufence's own thread takes the segments, among forks."""
    value, kept, statuses = torch.zeros(60_000, device="cuda"), [], []
    before = torch.cuda.memory_stats()
    for step in range(30_000):
        value = value + 1
        if step % 1000 == 0:
            kept.append(value)
        if step % 7000 == 0:
            child = os.fork()
            if child == 0:
                os._exit(0)
            statuses.append(os.waitpid(child, 0)[1])
    now = torch.cuda.memory_stats()
    names = "allocation.all.allocated", "allocation.all.freed", "requested_bytes.all.current"
    return [now[name] - before[name] for name in names], [tensor[-1].item() for tensor in kept], statuses


SCENARIOS = [steady_statistics, growth_in_a_long_loop, random_statistics, random_graphs]
