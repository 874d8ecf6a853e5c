"""JAX's adapter: selects an allocator without a pool, unless the user has chosen one."""

from __future__ import annotations

import ctypes
import math
import os
from typing import Any

from cufence_library import KEEP, STREAM_ORDERED, ImportHooks, note_pool, pool_plan, stand_in

PAGE = 2 << 20


def pool_limit(device: Any) -> int:
    total = ctypes.c_size_t()
    ctypes.CDLL("libcuda.so.1").cuDeviceTotalMem_v2(ctypes.byref(total), device.local_hardware_id)
    fraction = os.environ.get("XLA_CLIENT_MEM_FRACTION") or os.environ.get("XLA_PYTHON_CLIENT_MEM_FRACTION")
    return math.ceil(total.value * float(fraction or 0.75) / PAGE) * PAGE


def complete_statistics(jax: Any) -> None:
    """Programs size their batches by the pool's limit, which JAX gives as 0 without its pool."""
    memory_stats = jax.Device.memory_stats

    def as_with_the_pool(device: Any) -> Any:
        stats = memory_stats(device)
        if stats and device.platform == "gpu" and not stats.get("bytes_limit"):
            stats["bytes_limit"] = pool_limit(device)
            stats.setdefault("pool_bytes", stats["bytes_in_use"])
            stats.setdefault("peak_pool_bytes", stats["peak_bytes_in_use"])
        return stats

    jax.Device.memory_stats = as_with_the_pool


def bypass_pool(jax: Any) -> None:
    """JAX reads these variables when its backend is first used, which is after the import."""
    plan = pool_plan()
    if plan == KEEP or "XLA_PYTHON_CLIENT_ALLOCATOR" in os.environ:
        return
    version = getattr(jax, "__version_info__", (0,))
    ordered = plan == STREAM_ORDERED and version >= (0, 4, 30)
    os.environ["XLA_PYTHON_CLIENT_ALLOCATOR"] = "cuda_async" if ordered else "platform"
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    # Command buffers are CUDA graphs, and cufence would quarantine each freed array that one refers to.
    flags = os.environ.get("XLA_FLAGS", "")
    if ordered and "xla_gpu_enable_command_buffer" not in flags and flags.strip()[:1] in ("", "-"):
        os.environ["XLA_FLAGS"] = f"{flags} --xla_gpu_enable_command_buffer=".strip()
    note_pool(
        "JAX",
        "JAX's pool and command buffers were turned off, so that each array is a buffer; "
        "a program's temporaries still share one.",
    )
    stand_in()
    if ordered:
        complete_statistics(jax)


BEFORE_IMPORT: ImportHooks = {}
AFTER_IMPORT: ImportHooks = {"jax": bypass_pool}
