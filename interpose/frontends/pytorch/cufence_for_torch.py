"""PyTorch's adapter, for the features that need the pool which the library has replaced.

Each of them either runs without the pool, with one notice, or raises an error that names the remedy.
"""

from __future__ import annotations

import functools
import sys
from typing import Any, Callable, NoReturn

from cufence_library import KEEP, LIBRARY, STREAM_ORDERED, ImportHooks


@functools.lru_cache(maxsize=None)
def notice_once(loss: str) -> None:
    print(f"cufence: {loss} while PyTorch's pool is replaced; --pools keep restores it", file=sys.stderr)


def unsupported(feature: str) -> Callable[..., NoReturn]:
    def raise_error(*_: Any, **__: Any) -> NoReturn:
        raise RuntimeError(
            f"cufence has replaced PyTorch's pool, and {feature} needs it: "
            "run with --pools keep (CUFENCE_POOLS=keep)"
        )

    return raise_error


def empty_snapshot(*_: Any, **__: Any) -> dict[str, list[Any]]:
    notice_once("memory snapshots and history are empty")
    return {"segments": [], "device_traces": []}


def record_no_history(*_: Any, **__: Any) -> None:
    notice_once("memory snapshots and history are empty")


def disable_pool_features(torch: Any) -> None:
    plan = LIBRARY.cufence_pytorch_plan()
    if plan == KEEP or not hasattr(torch, "UntypedStorage"):
        return
    torch.UntypedStorage._share_cuda_ = unsupported("sending a CUDA tensor to another process")
    if plan != STREAM_ORDERED:
        return
    torch.UntypedStorage._new_shared_cuda = staticmethod(
        unsupported("receiving a CUDA tensor from another process")
    )
    if hasattr(torch.cuda, "MemPool"):
        torch.cuda.MemPool.__init__ = unsupported("torch.cuda.MemPool")
    torch._C._cuda_memorySnapshot = empty_snapshot
    for name in "record_memory_history", "record_memory_history_legacy", "attach_out_of_memory_observer":
        setattr(torch._C, f"_cuda_{name}", record_no_history)


def disable_cudagraph_trees(trees: Any) -> None:
    """torch.compile's CUDA graphs check that every output lies in one of PyTorch's own pools."""

    def without_graphs(model: Any, *_: Any, **__: Any) -> Any:
        notice_once("torch.compile runs without CUDA graphs")
        return model

    if LIBRARY.cufence_pytorch_plan() != KEEP:
        trees.cudagraphify_impl = without_graphs


BEFORE_IMPORT: ImportHooks = {}
AFTER_IMPORT: ImportHooks = {
    "torch": disable_pool_features,
    "torch._inductor.cudagraph_trees": disable_cudagraph_trees,
}
