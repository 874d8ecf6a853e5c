"""Prints, as JSON, what PyTorch says about its memory. The argument names a function."""

import contextlib
import ctypes
import json
import sys
import types

import torch


def allocator_settings():
    """From the C environment, which PyTorch reads; os.environ is a copy made at start-up."""
    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_char_p
    values = [getenv(b"PYTORCH_CUDA_ALLOC_CONF"), getenv(b"PYTORCH_ALLOC_CONF")]
    return [value.decode() for value in values if value]


def filled(size):
    return torch.full((size,), 7, dtype=torch.uint8, device="cuda")


def statistics():
    seen = {"size": 10_000_001}
    tensor = filled(seen["size"])
    seen["while_alive"] = torch.cuda.memory_allocated()
    del tensor
    torch.cuda.synchronize()
    seen["after_free"] = torch.cuda.memory_allocated()
    seen["peak"] = torch.cuda.max_memory_allocated()
    return {**seen, "backend": torch.cuda.get_allocator_backend(), "settings": allocator_settings()}


def exhaustion():
    filled(1)
    seen = {"block": 1 << 30}
    seen["free_before"], seen["total"] = torch.cuda.mem_get_info()
    blocks, seen["held"] = [], 0
    for size in seen["block"], 100 << 20, 3 << 20, 70_000:
        with contextlib.suppress(torch.cuda.OutOfMemoryError):
            while seen["held"] <= seen["total"]:
                blocks.append(torch.empty(size, dtype=torch.uint8, device="cuda"))
                seen["held"] += size
            sys.exit("more memory was handed out than the device has")
    seen["free_when_full"] = torch.cuda.mem_get_info()[0]
    blocks.clear()
    # No cached block is large enough for this one.
    seen["last_byte"] = filled(seen["held"] * 3 // 4)[-1].item()
    seen["allocated_after"] = torch.cuda.memory_allocated()
    torch.cuda.empty_cache()
    seen["free_after"] = torch.cuda.mem_get_info()[0]
    return seen


def nearly_full():
    """Small tensors first, which is when guarding them looks affordable; then 95% of the device in all."""
    small = [filled(1000) for _ in range(4000)]
    total = torch.cuda.mem_get_info()[1]
    large = [filled(int(0.95 * total) // 200 - 1) for _ in range(199)]
    for step in range(50):
        small.append(filled(int(0.95 * total) // 200 - step * 100_001)[:1000].clone())
    return {"sum": sum(tensor[-1].item() for tensor in large + small[-50:])}


def refill(tensor):
    assert int(tensor.min()) == int(tensor.max()) == 7
    tensor.fill_(9)
    torch.cuda.synchronize()


def crowded():
    """Changing lengths in the last 4 GiB. Then a tensor goes to another process, and one is overrun."""
    context = torch.multiprocessing.get_context("spawn")
    ballast = filled(torch.cuda.mem_get_info()[0] - (4 << 30))
    total = 0
    for length in 36, 19, 33, 22, 28, 36, 20, 31:
        layers = [filled(length << 20) for _ in range(100)]
        total += sum(int(layer[-1]) + int(layer[0]) for layer in layers)
        del layers
    shared = filled(50_000_001)
    short = torch.empty(3_000_000, dtype=torch.uint8, device="cuda")
    del ballast
    torch.cuda.empty_cache()
    guest = context.Process(target=refill, args=(shared,))
    guest.start()
    guest.join()
    view = {"shape": (3_000_004,), "typestr": "|u1", "data": (short.data_ptr(), False), "version": 2}
    torch.as_tensor(types.SimpleNamespace(__cuda_array_interface__=view), device="cuda").fill_(1)
    return {"sum": total, "guest": guest.exitcode, "shared": [int(shared.min()), int(shared.max())]}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]]()))
