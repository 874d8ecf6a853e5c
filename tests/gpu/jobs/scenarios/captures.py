"""Captures that fail, repeat, copy, or are made by another thread or library."""

import functools
from concurrent.futures import ThreadPoolExecutor

import torch
from common import MIB, capture, ones, total


def replayed_total(step, **options):
    graph, output = capture(step, **options)
    graph.replay()
    return total(output)


def many_pools():
    inputs = ones(1001)
    captured = [capture(functools.partial(lambda n: (inputs * n + 1).cumsum(0), n)) for n in range(400)]
    for graph, _ in captured:
        graph.replay()
    return sum(total(output) for _, output in captured)


def captured_again():
    inputs, graph, sums = ones(MIB + 1), torch.cuda.CUDAGraph(), []
    for factor in range(2, 40):
        graph.reset()
        with torch.cuda.graph(graph):
            output = inputs[: MIB // factor] * factor + 1
        graph.replay()
        sums.append(total(output))
    return sums


def copies():
    source = torch.arange(5001.0).pin_memory()
    target = torch.empty_like(source).pin_memory()

    def step():
        staged = source.to("cuda", non_blocking=True)
        padded = torch.zeros(6000, device="cuda")
        padded[999:].copy_(staged)
        target.copy_(padded.clone()[999:] * 2, non_blocking=True)

    graph, _ = capture(step)
    source += 1
    graph.replay()
    torch.cuda.synchronize()
    assert torch.equal(target, source * 2)
    return total(target)


def older_tensors_freed_inside():
    """The graph uses none of them."""
    inputs, others = ones(1001), [ones(size) for size in (7, 1001, 3 * MIB)]

    def step():
        others.clear()
        return inputs * 2 + 1

    return replayed_total(step), total(ones(1001))


def input_freed_after_the_last_replay():
    inputs = ones(4097)
    graph, output = capture(functools.partial(torch.mul, inputs, 3))
    graph.replay()
    del inputs
    sums = [total(ones(4097) * step) for step in range(20)]
    return total(output), sums


def in_a_thread():
    inputs = ones(70_001)
    with ThreadPoolExecutor(1) as thread:
        graph, output = thread.submit(capture, lambda: inputs * 2 + 1).result()
    graph.replay()
    return total(output)


def into_a_mem_pool():
    pool, inputs = torch.cuda.MemPool(), ones(3001)
    with torch.cuda.use_mem_pool(pool):
        earlier = inputs * 5
    return replayed_total(lambda: earlier * 2 + inputs, pool=pool.id)


def output_used_on_another_stream():
    inputs, side, pool, sums = ones(MIB), torch.cuda.Stream(), torch.cuda.graph_pool_handle(), []
    graphs = []
    for factor in range(2, 6):
        graph, output = capture(functools.partial(torch.mul, inputs, factor), pool=pool)
        graphs.append(graph)
        graph.replay()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            torch.cuda._sleep(20_000_000)
            sums.append(output.sum())
        output.record_stream(side)
        del output
    torch.cuda.synchronize()
    return [total(each) for each in sums]


def ended_by_an_exception():
    inputs = ones(1001)

    def step():
        doubled = inputs * 2
        raise ValueError(doubled.shape)

    try:
        capture(step)
    except ValueError:
        return replayed_total(lambda: inputs * 3)


def by_cupy():
    """PyTorch does not know of this capture, so the temporary comes from its default pool."""
    import cupy

    inputs, output, stream = ones(1001), ones(1001), cupy.cuda.Stream(non_blocking=True)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
        output.copy_(inputs * 2 + 1)
        stream.begin_capture()
        output.copy_(inputs * 4 + 1)
        graph = stream.end_capture()
    graph.launch(stream)
    stream.synchronize()
    return total(output)


def invalidated():
    """PyTorch's random numbers do not recover from this, so it runs last."""
    inputs, usual = ones(1001), torch.cuda.current_stream()
    try:
        capture(lambda: (inputs * 2).sum().item())
    except RuntimeError as error:
        torch.cuda.set_stream(usual)
        return str(error).splitlines()[0], [total(ones(size) * 2) for size in (7, 1001, 3 * MIB)]


SCENARIOS = [
    many_pools,
    captured_again,
    copies,
    older_tensors_freed_inside,
    input_freed_after_the_last_replay,
    in_a_thread,
    into_a_mem_pool,
    output_used_on_another_stream,
    ended_by_an_exception,
]
