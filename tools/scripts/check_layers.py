"""Checks that includes only go down the layers. docs/design.md shows them."""

from __future__ import annotations

import re
import sys
from pathlib import Path

# A folder includes from itself and from the rows below its own.
LIBRARY_ROWS = [
    ["hooks"],
    ["lifecycle"],
    ["faults", "checks", "capture"],
    ["graphs"],
    ["heap", "launches"],
    ["streams", "modules"],
    ["devices", "stacks"],
    ["journal"],
    ["process"],
    ["shared"],
]
ROW_OF = {folder: row for row, folders in enumerate(LIBRARY_ROWS) for folder in folders}

# All that the command shares with the library.
LEAVES = ("interpose/shared/", "shim/driver.h", "kernels/")


def library_may_include(folder: str, header: str) -> bool:
    room, other = header.split("/")[:2]
    if room == "interpose":
        return other == folder or ROW_OF.get(other, -1) > ROW_OF.get(folder, len(LIBRARY_ROWS))
    if header == "shim/hooks.h":
        return folder in ("hooks", "lifecycle")
    return header == "shim/driver.h" or room == "kernels"


def may_include(source: str, header: str) -> bool:
    room, folder = source.split("/")[:2]
    if "/" not in header:
        return False
    if room == "interpose":
        stays_a_leaf = not source.startswith(LEAVES) or header.startswith(LEAVES)
        return stays_a_leaf and library_may_include(folder, header)
    return header.startswith(f"{room}/") or (room == "tools" and header.startswith(LEAVES))


def main() -> int:
    wrong = [
        f"{path}: may not include {header}"
        for room in ("shim", "interpose", "kernels", "tools")
        for path in sorted(Path(room).rglob("*"))
        if path.suffix in (".c", ".h", ".cu", ".cuh")
        for header in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)
        if not may_include(path.as_posix(), header)
    ]
    for line in wrong:
        print(line, file=sys.stderr)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
