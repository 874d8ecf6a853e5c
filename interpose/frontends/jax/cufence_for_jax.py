"""JAX's adapter: selects an allocator without a pool, unless the user has chosen one."""

from __future__ import annotations

import os
from typing import Any

from cufence_library import KEEP, STREAM_ORDERED, ImportHooks, note_pool, pool_plan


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


BEFORE_IMPORT: ImportHooks = {}
AFTER_IMPORT: ImportHooks = {"jax": bypass_pool}
