"""Writes the job's live tensors into the journal. The library runs this before it reports an error.

Tensors are found from the variables of the running functions, so each comes with the name that the job has
for it. The garbage collector's lists would lack the names, and whatever a server has frozen.
"""

from __future__ import annotations

import collections
import contextlib
import ctypes
import inspect
import itertools
import os
import re
import sys
import types
from pathlib import Path
from typing import Any, Iterator, NamedTuple

MOST_OBJECTS = 200_000
MOST_ITEMS = 4096
LONGEST_NAME = 200
UNSHARED_REFERENCES = 3  # to a frame's dictionary: the frame's, our variable and getrefcount's argument

INSTALLED = re.compile(r"-packages/|/lib/python3|^<frozen |/c[a-z2-7]{51}\.py$")
# What a framework's own code calls a tensor, such as `input`, says nothing about it.
FRAMEWORK = re.compile(
    r"-packages/(torch|triton|cupy)/|/lib/python3[^/]*/(?!\w+-packages/)|/c[a-z2-7]{51}\.py$"
)
# The variables of Python itself, and those that Dynamo adds to a function.
INVENTED = re.compile(r"__|(tmp|graph_out)_\d+$")
# A module's attributes that are kept in these are reached by their own names.
MODULE_TABLES = ("_parameters", "_buffers", "_modules")

LIBRARY = ctypes.CDLL(None)
LIBRARY.cufence_buffer_at.restype = ctypes.c_uint64


class Array(NamedTuple):
    address: int
    size: int
    dtype: str
    shape: tuple[int, ...]


def add_to_journal(key: str, text: str) -> None:
    LIBRARY.cufence_add_to_journal(os.fsencode(key), os.fsencode(text))


def is_a(value: Any, package: str, name: str) -> bool:
    """Unlike isinstance, this runs none of the job's code."""
    return issubclass(type(value), getattr(sys.modules.get(package), name, ()))


def arrays_of(value: Any) -> list[Array]:
    """The value itself, and then the tensor that it is a view of."""
    if is_a(value, "cupy", "ndarray"):
        return [Array(value.data.ptr, value.nbytes, value.dtype.name, value.shape)]
    torch = sys.modules["torch"]
    if type(value).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        return []
    with torch._C.DisableTorchFunction():
        return [
            Array(each.data_ptr(), each.numel() * each.element_size(), str(each.dtype)[6:], tuple(each.shape))
            for each in (value, value._base)
            if each is not None and each.is_cuda
        ]


def parts_of(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Containers are copied in one step, because other threads run on."""
    kind = type(value)
    if issubclass(kind, dict):
        for key, item in list(itertools.islice(dict.items(value), MOST_ITEMS)):
            if type(key) in (str, int):
                yield f"{name}[{key!r}]", item
    elif issubclass(kind, (list, tuple)):
        items = (list if issubclass(kind, list) else tuple).__getitem__(value, slice(MOST_ITEMS))
        for index, item in enumerate(items):
            yield f"{name}[{index}]", item
    elif not issubclass(kind, (type, types.ModuleType, types.FunctionType)) and kind.__dictoffset__:
        for key, item in list(object.__getattribute__(value, "__dict__").items()):
            for inner, part in list(item.items()) if key in MODULE_TABLES else [(key, item)]:
                yield f"{name}.{inner}", part


def running_frames() -> list[types.FrameType]:
    """Those of the job's other threads, innermost first."""
    frames = []
    for innermost in sys._current_frames().values():
        frame: types.FrameType | None = innermost
        while frame and innermost.f_globals is not globals():
            frames.append(frame)
            frame = frame.f_back
    return frames


def rank_of(frame: types.FrameType) -> int:
    """0 for the job's own code, 1 for a library's, and 2 for a framework's."""
    file = frame.f_code.co_filename
    if FRAMEWORK.search(file) or (file.startswith("<") and frame.f_globals.get("__name__") != "__main__"):
        return 2
    return 1 if INSTALLED.search(file) else 0


def variables_of(frame: types.FrameType) -> list[tuple[str, Any]]:
    """Before Python 3.13, asking leaves a copy in the frame, which would keep its tensors alive."""
    scope, code = frame.f_locals, frame.f_code
    variables = list(scope.items())
    is_copy = type(scope) is dict and code.co_flags & inspect.CO_OPTIMIZED
    if is_copy and not frame.f_trace and sys.getrefcount(scope) == UNSHARED_REFERENCES:
        for name in (*code.co_varnames, *code.co_cellvars, *code.co_freevars):
            scope.pop(name, None)
    return variables


def named_arrays() -> Iterator[tuple[str, Array]]:
    """The job's own names come before a library's, short ones before long, and `self` last."""
    seen: dict[int, Any] = {}
    frames = running_frames()
    for rank, from_self in itertools.product(range(3), (False, True)):
        chosen = [frame for frame in frames if rank_of(frame) == rank]
        variables = [item for frame in chosen for item in variables_of(frame)]
        for scope in {id(frame.f_globals): frame.f_globals for frame in chosen if not rank}.values():
            variables += list(scope.items())
        queue = collections.deque(item for item in variables if (item[0] == "self") == from_self)
        limit = len(seen) + MOST_OBJECTS
        while queue and len(seen) < limit:
            name, value = queue.popleft()
            if id(value) in seen or INVENTED.match(str(name)):
                continue
            seen[id(value)] = value
            with contextlib.suppress(Exception):  # A sparse tensor has no address, for one.
                if is_a(value, "torch", "Tensor") or is_a(value, "cupy", "ndarray"):
                    yield from zip((name if rank < 2 else "", ""), arrays_of(value))
                elif len(name) < LONGEST_NAME and len(queue) < MOST_OBJECTS:
                    queue.extend(parts_of(name, value))


def tensor_notes() -> str:
    """A line for each buffer: ID DTYPE [EDGE,EDGE] NAME. A view of a part of it gives only the type."""
    notes: dict[int, list[str]] = {}
    bounds = (ctypes.c_uint64 * 2)()
    for name, array in named_arrays():
        buffer = LIBRARY.cufence_buffer_at(ctypes.c_uint64(array.address), bounds)
        words = [array.dtype]
        if (array.address, array.size) == tuple(bounds):
            words.append(f"[{','.join(map(str, array.shape))}]")
            words += [name] if name and name.isprintable() and len(name) <= LONGEST_NAME else []
        if buffer and len(words) > len(notes.get(buffer, [])):
            notes[buffer] = words
    return "\n" + "".join(f"{buffer} {' '.join(words)}\n" for buffer, words in notes.items())


def describe() -> None:
    if not getattr(sys, "_is_gil_enabled", lambda: True)():  # Other threads' frames would change under us.
        return
    if "torch" in sys.modules or "cupy" in sys.modules:
        add_to_journal("tensors", tensor_notes())
    if "torch._inductor.output_code" in sys.modules:
        inductor: dict[str, Any] = {"__name__": __name__}
        exec(Path(__file__).with_name("cufence_inductor.py").read_bytes(), inductor)
        for key, text in inductor["source_maps"]():
            add_to_journal(f"compiled {key}", text)


try:
    describe()
except Exception as error:  # It must not reach the job's own handler of exceptions.
    print(f"cufence: the report will lack some of Python's names: {error!r}", file=sys.stderr)
