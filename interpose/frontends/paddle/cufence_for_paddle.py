"""Paddle's adapter: selects the system allocator, unless the user has chosen another.

That allocator makes one cudaMalloc of the exact size for each tensor (Paddle 3.3). It overrides every other
allocator flag, keeps no count of allocated bytes, and gives a graph no pool of its own; the patches here make
up for each of those. They can switch it at any time, because Paddle reads the flag at each allocation.
"""

from __future__ import annotations

import functools
import os
from typing import Any, Callable

from cufence_library import KEEP, LIBRARY, ImportHooks, note_pool, pool_plan

SYSTEM_FLAG = "FLAGS_use_system_allocator"
STREAM_ORDERED_FLAG = "FLAGS_use_cuda_malloc_async_allocator"
FLAGS_THAT_NEED_THE_POOL = (
    "FLAGS_use_virtual_memory_auto_growth",
    "FLAGS_use_cuda_managed_memory",
    "FLAGS_new_executor_use_cuda_graph",  # refuses to run with the system allocator
)


def is_on(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "true")


class SystemAllocator:
    def __init__(self) -> None:
        self.selected_by_cufence = False
        self.flags: Any = {SYSTEM_FLAG: True}  # Paddle's own table, once its import has finished

    def select(self, _: Any) -> None:
        self.selected_by_cufence = not (
            pool_plan() == KEEP
            or SYSTEM_FLAG in os.environ
            or os.environ.get("FLAGS_allocator_strategy", "auto_growth") != "auto_growth"
            or any(map(is_on, (STREAM_ORDERED_FLAG, *FLAGS_THAT_NEED_THE_POOL)))
        )
        if self.selected_by_cufence:
            os.environ[SYSTEM_FLAG] = "1"
            LIBRARY.cufence_paddle_system_allocator()
        if is_on(SYSTEM_FLAG):
            note_pool("Paddle", "Paddle ran with its system allocator, so that each tensor is a buffer.")
        elif is_on(STREAM_ORDERED_FLAG):
            note_pool(
                "Paddle", "Paddle ran with its cudaMallocAsync allocator, so that each tensor is a buffer."
            )

    def patch_flags_and_statistics(self, paddle: Any) -> None:
        if not self.selected_by_cufence:
            return
        os.environ.pop(SYSTEM_FLAG, None)  # Paddle has read it, and a child process makes its own choice.
        base = getattr(paddle, "base", None) or paddle.fluid
        self.flags = base.core.globals()
        for owner in paddle, base, base.framework, base.executor:
            if hasattr(owner, "set_flags"):
                owner.set_flags = self.wrap_set_flags(owner.set_flags)
        for what in "current_value", "peak_value", "reset_peak_value":
            name = f"device_memory_stat_{what}"
            if hasattr(base.core, name):
                setattr(base.core, name, self.wrap_statistic(getattr(base.core, name)))

    def wrap_set_flags(self, set_flags: Callable[..., Any]) -> Callable[..., Any]:
        """The wrapper goes back to the pool when the job sets a flag that needs it."""

        @functools.wraps(set_flags)
        def wrapper(flags: Any) -> Any:
            result = set_flags(flags)
            for name in FLAGS_THAT_NEED_THE_POOL:
                if name in flags and self.flags[name]:
                    self.flags[SYSTEM_FLAG] = False
                    note_pool(
                        "Paddle",
                        f"Paddle went back to its pool for {name}; tensors in it are unchecked.",
                        checked=False,
                    )
            return result

        return wrapper

    def wrap_statistic(self, statistic: Callable[..., Any]) -> Callable[..., Any]:
        """The wrapper gives reserved bytes for allocated bytes; without a pool they are equal."""
        return lambda kind, *rest: statistic(
            "Reserved" if kind == "Allocated" and self.flags[SYSTEM_FLAG] else kind, *rest
        )

    def patch_stream_capture(self, graphs: Any) -> None:
        """During a stream capture, tensors come from the graph's own pool, and frees are not carried out.

        cuDNN's workspace bypasses that pool, and Paddle frees it while the graph still refers to it.
        """
        if not self.selected_by_cufence:
            return
        begin, end = graphs.CUDAGraph.capture_begin, graphs.CUDAGraph.capture_end
        saved_flags: list[bool] = []  # one for each capture in progress

        def restore() -> None:
            if saved_flags:
                self.flags[SYSTEM_FLAG] = saved_flags.pop()
            LIBRARY.cufence_keep_freed(bool(saved_flags))

        @functools.wraps(begin)
        def capture_begin(*arguments: Any, **named: Any) -> Any:
            saved_flags.append(self.flags[SYSTEM_FLAG])
            self.flags[SYSTEM_FLAG] = False
            LIBRARY.cufence_keep_freed(True)
            try:
                return begin(*arguments, **named)
            except BaseException:
                restore()
                raise

        @functools.wraps(end)
        def capture_end(*arguments: Any, **named: Any) -> Any:
            try:
                return end(*arguments, **named)
            finally:
                restore()

        graphs.CUDAGraph.capture_begin, graphs.CUDAGraph.capture_end = capture_begin, capture_end


ALLOCATOR = SystemAllocator()
BEFORE_IMPORT: ImportHooks = {"paddle": ALLOCATOR.select}
AFTER_IMPORT: ImportHooks = {
    "paddle": ALLOCATOR.patch_flags_and_statistics,
    "paddle.device.cuda.graphs": ALLOCATOR.patch_stream_capture,
}
