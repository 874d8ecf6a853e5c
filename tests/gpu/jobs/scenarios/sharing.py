"""Tensors that another process can open."""

import ctypes

import torch
from common import capture, ones, total

POINTER_RANGE_START, IPC_HANDLE_SIZE = 11, 64


def add_one(tensors):
    tensor = tensors.get()
    tensor += 1
    torch.cuda.synchronize()


def sent_to_a_child():
    # Natively, the first tensor puts the second at an offset in their segment.
    neighbour, tensor = ones(7), ones(1001)
    torch.cuda.synchronize()
    context = torch.multiprocessing.get_context("spawn")
    tensors = context.SimpleQueue()
    child = context.Process(target=add_one, args=(tensors,), daemon=True)
    child.start()
    tensors.put(tensor[500:])
    child.join()
    assert child.exitcode == 0
    sums = total(neighbour), total(tensor[:500]), total(tensor[500:])
    assert sums == (7, 500, 1002)
    del tensor
    torch.cuda.ipc_collect()
    return sums


def exported_by_base():
    """Custom all-reduces export the allocation that holds a tensor, also for tensors of a graph."""
    driver = ctypes.CDLL("libcuda.so.1")

    def export(tensor):
        address, base = ctypes.c_uint64(tensor.data_ptr()), ctypes.c_uint64()
        assert driver.cuPointerGetAttribute(ctypes.byref(base), POINTER_RANGE_START, address) == 0
        assert base.value <= address.value
        assert driver.cuIpcGetMemHandle(ctypes.create_string_buffer(IPC_HANDLE_SIZE), base) == 0

    plain = ones(4096)
    export(plain)
    graph, captured = capture(lambda: plain * 2)
    export(captured)
    graph.replay()
    return total(captured)


SCENARIOS = [sent_to_a_child, exported_by_base]
