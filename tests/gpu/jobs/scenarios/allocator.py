"""The features of PyTorch's caching allocator. None depends on how much of the device is free."""

import contextlib
import json
import tempfile
from concurrent.futures import ThreadPoolExecutor

import torch
from common import MIB, empty_bytes, ones, total


def device_size():
    return torch.cuda.get_device_properties(0).total_memory


@contextlib.contextmanager
def room_for(size):
    """Sets a memory fraction that lets PyTorch reserve only this many more bytes."""
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + size) / device_size())
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


def refusal_of(size):
    try:
        empty_bytes(size)
    except torch.cuda.OutOfMemoryError as error:
        return str(error)
    return None


def statistics():
    small = empty_bytes(4004)
    empty_bytes(12 * MIB + 20)
    assert "Allocated memory" in torch.cuda.memory_summary()
    assert torch.cuda.memory_allocated() >= small.nbytes
    return {"backend": torch.cuda.get_allocator_backend(), **torch.cuda.memory_stats()}


def snapshot():
    from torch.cuda._memory_viz import trace_plot

    torch.cuda.memory._record_memory_history(stacks="python")
    tensor = torch.empty(12345, device="cuda")
    taken = torch.cuda.memory._snapshot()
    torch.cuda.memory._record_memory_history(None)
    blocks = [block for segment in taken["segments"] for block in segment["blocks"]]
    (block,) = [block for block in blocks if block["state"] == "active_allocated" and block["frames"]]
    assert block["frames"][0]["name"] == "snapshot"
    assert block["address"] == tensor.data_ptr()
    assert trace_plot(taken)
    return block["requested_size"], [event["action"] for event in taken["device_traces"][0]]


def profiler():
    activities = [torch.profiler.ProfilerActivity.CPU]
    with torch.profiler.profile(activities=activities, profile_memory=True) as profile:
        address = ones(4321).data_ptr()
    with tempfile.TemporaryDirectory() as folder:
        profile.export_chrome_trace(f"{folder}/trace.json")
        with open(f"{folder}/trace.json") as file:
            events = [event for event in json.load(file)["traceEvents"] if event.get("name") == "[memory]"]
    changes = [event["args"]["Bytes"] for event in events if event["args"]["Addr"] == address]
    assert len(changes) == 2 and sum(changes) == 0
    return changes


def run_out_of_memory(size):
    """Returns the error's text, less what depends on other processes, and what an observer was told."""
    observed, peak = [], torch.cuda.max_memory_allocated()
    torch._C._cuda_attach_out_of_memory_observer(lambda device, wanted, *_: observed.append(wanted))
    text = refusal_of(size)
    assert text and observed
    assert total(ones(9)) == 9
    assert torch.cuda.max_memory_allocated() < peak + 9 * MIB
    return text.split(". ")[:2], "allowed" in text, list(observed)


def past_the_memory_fraction():
    with room_for(800 * MIB):
        return run_out_of_memory(2048 * MIB)


def larger_than_the_device():
    """Not for expandable segments: they take all free memory, from other jobs too, before they give up."""
    return run_out_of_memory(2 * device_size())


def fragmentation():
    """Whether a tensor fits beside a small one that lives in a large segment. It does if segments expand."""
    with room_for(1024 * MIB):
        empty_bytes(800 * MIB)
        small = empty_bytes(30 * MIB)
        fits = refusal_of(900 * MIB) is None
        del small
    return fits


def record_stream():
    count, sums = MIB + 3, []
    for _ in range(2):  # In the first turn, loading the kernels may order the streams.
        side, source = torch.cuda.Stream(), ones(count)
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            torch.cuda._sleep(200_000_000)
            result = source.sum()
        source.record_stream(side)
        del source
        newcomers = [torch.full((count,), 7.0, device="cuda") for _ in range(4)]
        torch.cuda.synchronize()
        del newcomers
        sums.append(total(result))
    assert sums == [count, count]
    return sums


def raw_blocks_and_storages():
    torch.cuda.caching_allocator_delete(torch.cuda.caching_allocator_alloc(1000, stream=torch.cuda.Stream()))
    original = torch.arange(10.0, device="cuda")
    copy = torch._lazy_clone(original)
    copy += 1
    sums = total(original), total(copy)
    original.resize_(5000)
    original.untyped_storage().resize_(0)
    torch.empty(0, device="cuda")
    return sums, len(torch.rand(99_999, device="cuda").unique().sort().values)


def threads():
    def allocate_and_free(_):
        return total(sum(ones(count).sum() for count in range(1, 501)))

    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(allocate_and_free, range(4)))


def empty_cache():
    empty_bytes(1024 * MIB)
    cached = torch.cuda.memory_reserved()
    torch.cuda.empty_cache()
    assert cached - torch.cuda.memory_reserved() >= 1000 * MIB
    return torch.cuda.memory_allocated()


def expandable_at_run_time():
    torch.cuda.empty_cache()
    torch.cuda.memory._set_allocator_settings("expandable_segments:True")
    try:
        return int(ones(30 * MIB + 1)[-1].item())
    finally:
        torch.cuda.memory._set_allocator_settings("expandable_segments:False")


def automatic_batch_size():
    """accelerate lowers the batch size until the step no longer runs out of memory."""
    from accelerate.utils import find_executable_batch_size

    @find_executable_batch_size(starting_batch_size=16)
    def step(batch_size):
        empty_bytes(batch_size * 100 * MIB)
        return batch_size

    with room_for(850 * MIB):
        batch_size = step()
    assert batch_size <= 8
    return batch_size


def record_stream_on_foreign_memory():
    import cupy

    tensor = torch.from_dlpack(cupy.ones(1000, dtype="float32"))
    tensor.record_stream(torch.cuda.Stream())
    return total(tensor)


# These run with any settings, and with no other package.
SCENARIOS = [
    statistics,
    snapshot,
    profiler,
    past_the_memory_fraction,
    fragmentation,
    record_stream,
    raw_blocks_and_storages,
    threads,
    empty_cache,
]
