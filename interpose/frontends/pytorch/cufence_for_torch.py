"""PyTorch's adapter, for the little that the library cannot do from behind the allocator."""

from __future__ import annotations

import ctypes
import functools
import sys
from typing import Any, NoReturn

from cufence_library import LIBRARY, STREAM_ORDERED, UNCACHED, ImportHooks


def give_tensor_addresses(segments: list[dict[str, Any]]) -> None:
    """Sets the address of each live block to that of its tensor."""
    blocks = [block for segment in segments for block in segment["blocks"] if "address" in block]
    addresses = (ctypes.c_uint64 * len(blocks))(*(block["address"] for block in blocks))
    LIBRARY.cufence_pytorch_addresses(addresses, ctypes.c_size_t(len(blocks)))
    for block, address in zip(blocks, addresses):
        block["address"] = address


def translate_snapshots(torch: Any) -> None:
    """Segments and history keep the allocator's own addresses, by which the memory viewer matches them."""
    take_snapshot = torch._C._cuda_memorySnapshot

    @functools.wraps(take_snapshot)
    def translated(*arguments: Any, **keywords: Any) -> Any:
        snapshot = take_snapshot(*arguments, **keywords)
        give_tensor_addresses(snapshot["segments"])
        return snapshot

    torch._C._cuda_memorySnapshot = translated


def refuse_sharing(*_: Any, **__: Any) -> NoReturn:
    raise RuntimeError(
        "cufence has turned PyTorch's pool off, and sending a CUDA tensor to another process needs it: "
        "run with --pools keep (CUFENCE_POOLS=keep)"
    )


def adapt_torch(torch: Any) -> None:
    plan = LIBRARY.cufence_pytorch_plan()
    if plan == STREAM_ORDERED:
        translate_snapshots(torch)
    elif plan == UNCACHED and hasattr(torch, "UntypedStorage"):
        torch.UntypedStorage._share_cuda_ = refuse_sharing


def translate_segments(trees: Any) -> None:
    """The trees' checks find a block's address by adding up sizes, so each block becomes a segment."""
    segments_of = trees.get_cudagraph_segments

    def one_for_each_block(pool: Any) -> list[dict[str, Any]]:
        pieces = []
        for segment in segments_of(pool):
            address = segment["address"]
            for block in segment["blocks"]:
                pieces.append({**segment, "blocks": [{**block, "address": address}]})
                address += block["size"]
        give_tensor_addresses(pieces)
        return [{**piece, "address": piece["blocks"][0]["address"]} for piece in pieces]

    trees.get_cudagraph_segments = one_for_each_block


@functools.lru_cache(maxsize=None)
def notice_no_graphs() -> None:
    print(
        "cufence: torch.compile runs without CUDA graphs while PyTorch's pool is off; "
        "--pools keep restores it",
        file=sys.stderr,
    )


def without_graphs(model: Any, *_: Any, **__: Any) -> Any:
    """The trees check that every output lies in one of PyTorch's own pools."""
    notice_no_graphs()
    return model


def adapt_trees(trees: Any) -> None:
    plan = LIBRARY.cufence_pytorch_plan()
    if plan == STREAM_ORDERED:
        translate_segments(trees)
    elif plan == UNCACHED:
        trees.cudagraphify_impl = without_graphs


BEFORE_IMPORT: ImportHooks = {}
AFTER_IMPORT: ImportHooks = {"torch": adapt_torch, "torch._inductor.cudagraph_trees": adapt_trees}
