"""Checks that includes only go down the layers. docs/design.md shows them."""

from __future__ import annotations

import re
import sys
from pathlib import Path

# A folder includes from itself and from the rows below its own.
LIBRARY_ROWS = [
    ["frontends/driver"],
    ["frontends/pytorch", "frontends/paddle", "frontends/drjit", "frontends/cupy", "frontends/jax"],
    ["frontends/python", "frontends/tensors"],
    ["lifecycle"],
    ["frontends"],
    ["faults", "checks", "ipc"],
    ["graphs"],
    ["replay"],
    ["heap", "launches"],
    ["redzones", "buffers"],
    ["timeline", "modules"],
    ["devices", "stacks"],
    ["journal"],
    ["base"],
    ["shared"],
]
COMMAND_ROWS = [
    ["main.c", "bench"],
    ["commands"],
    ["hunt"],
    ["doctor", "replay"],
    ["job"],
    ["diagnosis", "render"],
    ["readers"],
    ["model"],
    ["text"],
]

# All that the command shares with the library.
LEAVES = ("interpose/shared/", "shim/driver.h", "kernels/")
# The only header of the heap that other folders may include.
HEAP_INTERFACE = "interpose/heap/heap.h"


def goes_down(rows: list[list[str]], folder: str, other: str) -> bool:
    """A folder that is in no row may include only itself, and no other may include it."""
    row_of = {name: row for row, names in enumerate(rows) for name in names}
    return other == folder or row_of.get(other, -1) > row_of.get(folder, len(rows))


def library_folder(path: str) -> str:
    """Each front end is a folder of its own."""
    folders = path.split("/")[1:-1]
    return "/".join(folders[: 2 if folders[:1] == ["frontends"] else 1])


def library_may_include(folder: str, header: str) -> bool:
    if header.startswith("interpose/"):
        other = library_folder(header)
        bypasses_heap = other == "heap" != folder and header != HEAP_INTERFACE
        return goes_down(LIBRARY_ROWS, folder, other) and not bypasses_heap
    if header == "shim/hooks.h":
        return folder == "lifecycle" or folder.startswith("frontends/")
    return header == "shim/driver.h" or header.startswith("kernels/")


def command_may_include(folder: str, header: str) -> bool:
    top, other = header.split("/")[:2]
    return goes_down(COMMAND_ROWS, folder, other) if top == "tools" else header.startswith(LEAVES)


def may_include(source: str, header: str) -> bool:
    top, folder = source.split("/")[:2]
    if "/" not in header:
        return False
    if header.startswith("interpose/base/arch/") or (top, header) == ("shim", "interpose/base/hot.h"):
        return True
    if top == "interpose":
        stays_a_leaf = not source.startswith(LEAVES) or header.startswith(LEAVES)
        return stays_a_leaf and library_may_include(library_folder(source), header)
    if top == "tools":
        return command_may_include(folder, header)
    return header.startswith(f"{top}/")


def main() -> int:
    wrong = [
        f"{path}: may not include {header}"
        for top in ("shim", "interpose", "kernels", "tools")
        for path in sorted(Path(top).rglob("*"))
        if path.suffix in (".c", ".h", ".cu", ".cuh")
        for header in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)
        if not may_include(path.as_posix(), header)
    ]
    for line in wrong:
        print(line, file=sys.stderr)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
