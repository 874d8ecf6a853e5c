"""Prints, as JSON, what PyTorch says about its memory. Argument: statistics, exhaustion or nearly_full."""

import contextlib
import ctypes
import json
import sys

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


print(
    json.dumps(
        {"statistics": statistics, "exhaustion": exhaustion, "nearly_full": nearly_full}[sys.argv[1]]()
    )
)
