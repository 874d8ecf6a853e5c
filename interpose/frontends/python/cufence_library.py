"""What the adapters share: the preloaded library's functions, as startup.h declares them."""

from __future__ import annotations

import ctypes
from typing import Any, Callable, Dict

LIBRARY = ctypes.CDLL(None)

# The plans for a framework's pool: keep it, or replace it with plain or with stream-ordered allocations.
KEEP, UNCACHED, STREAM_ORDERED = range(3)

# The type of an adapter's BEFORE_IMPORT and AFTER_IMPORT.
ImportHooks = Dict[str, Callable[[Any], None]]


def pool_plan() -> int:
    """The plan that the options ask for and the driver allows."""
    return int(LIBRARY.cufence_pool_plan())


def stand_in() -> None:
    """Tells the library that a framework's pool has been turned off, so that it must do as the pool would."""
    LIBRARY.cufence_stand_in()


def note_pool(framework: str, text: str, *, checked: bool = True) -> None:
    """Sets what the run's summary says about this framework's pool, whose tensors are checked or not."""
    LIBRARY.cufence_note_pool(framework.encode(), text.encode(), checked)
