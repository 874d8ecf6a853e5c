"""The lifetimes of tensors in graphs that are captured by hand."""

import ctypes
import functools
from concurrent.futures import ThreadPoolExecutor

import torch
from common import MIB, batch, capture, ones, perceptron, total


@torch.no_grad()
def shared_pool():
    layer = perceptron()
    network = torch.nn.Sequential(layer, layer)
    network(batch(2))
    pool, captured = torch.cuda.graph_pool_handle(), []
    for rows in 4000, 33, 1, 777:
        inputs = batch(rows)
        captured.append((inputs, *capture(functools.partial(network, inputs), pool=pool)))
    norms = []
    for inputs, graph, output in captured * 2:
        inputs.normal_()
        graph.replay()
        torch.testing.assert_close(output, network(inputs), rtol=1e-4, atol=1e-4)
        norms.append(output.norm().item())
    return norms


@torch.no_grad()
def unused_buckets():
    """A server captures a graph for each batch size, and meets only one of the sizes."""
    network, inputs = torch.nn.Linear(64, 64).cuda(), torch.ones(8, 64, device="cuda")
    network(inputs)
    pool = torch.cuda.graph_pool_handle()
    buckets = {rows: capture(functools.partial(network, inputs[:rows]), pool=pool) for rows in (8, 4, 2, 1)}
    graph, output = buckets[4]
    graph.replay()
    return output.cpu().norm().item()


def borrow(tensor):
    """A view that does not keep the tensor's memory allocated."""
    storage = torch._C._construct_storage_from_data_pointer(tensor.data_ptr(), tensor.device, tensor.nbytes)
    return torch.empty(0, device="cuda").set_(storage, 0, tensor.shape, tensor.stride())


def borrowed_output():
    """Inference servers keep no output of their piecewise graphs allocated."""
    inputs, pool = ones(MIB), torch.cuda.graph_pool_handle()
    first, second = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(first, pool=pool):
        middle = inputs * 2
    with torch.cuda.graph(second, pool=pool):
        last = borrow(middle + 1)
    del middle
    sums = []
    for step in range(3):
        inputs.fill_(step)
        first.replay()
        second.replay()
        sums.append(total(last))
    assert sums == [MIB, 3 * MIB, 5 * MIB]
    return sums


def output_dropped_before_the_replay():
    inputs, accumulated = ones(1024), ones(1024)

    def step():
        doubled = inputs * 2
        accumulated.add_(doubled)
        return doubled

    graph = capture(step)[0]
    graph.replay()
    return total(accumulated)


def output_cleared_before_the_replay():
    inputs = ones(MIB)
    graph, output = capture(lambda: inputs * 2)
    output.zero_()
    torch.cuda.synchronize()
    graph.replay()
    return total(output)


def two_streams():
    inputs, side = ones(99_999), torch.cuda.Stream()

    def step():
        doubled = inputs * 2
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            torch.cuda._sleep(20_000_000)
            late = doubled + 1
        doubled.record_stream(side)
        del doubled
        early = inputs * 100  # would overwrite `doubled`, were its memory handed out again
        torch.cuda.current_stream().wait_stream(side)
        return late + early

    graph, output = capture(step)
    graph.replay()
    assert (output == 103).all()
    return total(output)


def output_outlives_its_graph():
    torch.cuda.empty_cache()
    reserved = torch.cuda.memory_reserved()
    for _ in range(3):
        graph, output = capture(lambda: ones(64 * MIB) + 1)
        graph.replay()
        del graph
        assert output[-1] == 2
        del output
    torch.cuda.empty_cache()
    return torch.cuda.memory_reserved() - reserved


def random_numbers():
    generator, graph = torch.Generator("cuda").manual_seed(5), torch.cuda.CUDAGraph()
    graph.register_generator_state(generator)
    inputs = ones(10_001)
    with torch.cuda.graph(graph):
        kept = torch.nn.functional.dropout(inputs, 0.5)
        drawn = kept * torch.randint(1000, inputs.shape, device="cuda", generator=generator)
    sums = []
    for _ in range(4):
        graph.replay()
        sums.append(total(drawn))
    assert len(set(sums)) > 1
    return sums


def kept_graph():
    """The job looks at the graph's nodes, and instantiates it itself, twice."""
    inputs, graph = ones(1001), torch.cuda.CUDAGraph(keep_graph=True)
    with torch.cuda.graph(graph):
        output = inputs * 2 + 1
    handle, node_count = ctypes.c_void_p(graph.raw_cuda_graph()), ctypes.c_size_t()
    assert ctypes.CDLL("libcuda.so.1").cuGraphGetNodes(handle, None, ctypes.byref(node_count)) == 0
    assert node_count.value >= 2
    sums = []
    for _ in range(2):
        graph.instantiate()
        inputs += 1
        graph.replay()
        sums.append(total(output))
    return sums


def beside_a_thread():
    """Another thread allocates, frees and waits for its stream while the capture is open."""
    inputs, side, sums = ones(1001), torch.cuda.Stream(), []

    def allocate_and_free(turn):
        with torch.cuda.stream(side):
            return [total(ones(count * turn)) for count in (7, 1001, 700_001)]

    def step():
        output = inputs
        for turn in range(2, 10):
            pending = thread.submit(allocate_and_free, turn)
            output = output * 2 + 1
            sums.append(pending.result())
        return output

    with ThreadPoolExecutor(1) as thread:
        thread.submit(allocate_and_free, 1).result()  # loads the kernels before the capture
        graph, output = capture(step, capture_error_mode="thread_local")
    graph.replay()
    return total(output), sums


SCENARIOS = [
    shared_pool,
    unused_buckets,
    borrowed_output,
    output_dropped_before_the_replay,
    output_cleared_before_the_replay,
    two_streams,
    output_outlives_its_graph,
    random_numbers,
    kept_graph,
    beside_a_thread,
]
