"""Maps the calls in the code that Inductor wrote back to the lines that were compiled.

A compiled graph keeps that code, its FX graph as text, and for some calls the stack of their last node. A
comment above each kernel lists the nodes that it was made from.
"""

from __future__ import annotations

import collections
import gc
import re
import sys
from typing import Iterator

MOST_LINES = 6

NODES_COMMENT = "# Topologically Sorted Source Nodes:"
PLACE = re.compile(r"# File: (.+?):(\d+) in (\S+), code: ")
STACK_FRAME = re.compile(r'File "(.+)", line (\d+), in (\S+)')
NODE = re.compile(r'(\w+)(?:: "([^"]*)")? = torch\.ops\.\w+\.(\w+)')
FRAGMENT_NODE = re.compile(r"#   %(\w+) : .* = call_function")
DEFINITION = re.compile(r"(\w+) = async_compile\.")
CALL = re.compile(r"\s+(?:\w+ = )?(?:(\w+)\.run|(?:extern_kernels|torch\.ops\.\w+|aten)\.(\w+)[\w.]*)\(")

# `place` is "LINE\tFUNCTION\tFILE", or empty.
Node = collections.namedtuple("Node", "operator result place")


def place_text(file: str, line: str, function: str) -> str:
    return f"{line}\t{function}\t{file}"


class Graph:
    def __init__(self, text: str) -> None:
        self.nodes: dict[str, Node] = {}
        self.places: dict[tuple[str, str | None], set[str]] = collections.defaultdict(set)
        place = ""
        for line in map(str.strip, text.splitlines()):
            if line.startswith(("# File: ", "# No stacktrace")):
                found = PLACE.match(line)
                place = place_text(*found.groups()) if found else ""
            found = NODE.match(line)
            if found:
                name, result, operator = found.groups()
                # Each subgraph uses the same names again.
                self.nodes[name] = Node(operator, result, "" if name in self.nodes else place)
                self.places[operator, result].add(place)
                self.places[operator, None].add(place)

    def any_like(self, operator: str, result: str | None = None) -> Node:
        """It has a place if all such nodes have the same one."""
        places = self.places[operator, result]
        return Node(operator, result, next(iter(places)) if len(places) == 1 else "")


def calls_in(code: str, graph: Graph) -> Iterator[tuple[int, list[Node]]]:
    """Each call's line and nodes. A kernel that serves again has only its first use's nodes on record."""
    kernels: dict[str, tuple[str, list[Node]]] = {}
    comment = ""
    nodes: list[Node] = []
    for number, line in enumerate(code.split("\n"), 1):
        fragment, definition, call = FRAGMENT_NODE.match(line), DEFINITION.match(line), CALL.match(line)
        if line.lstrip().startswith(NODES_COMMENT):
            comment, nodes = line.strip(), []
        elif fragment and fragment[1] in graph.nodes:
            nodes.append(graph.nodes[fragment[1]])
        elif definition:
            kernels[definition[1]] = comment, nodes
            comment, nodes = "", []
        elif call:
            first_comment, first_nodes = kernels.get(call[1], ("", []))
            if not first_nodes:  # a library's kernel, or one that the user wrote
                yield number, [graph.any_like(call[2] or "triton_kernel_wrapper_mutation")]
            elif comment == first_comment:
                yield number, first_nodes
            else:
                yield number, [graph.any_like(node.operator, node.result) for node in first_nodes]


def source_map(code: str, graph_text: str, stacks: list[tuple[int, str | None]]) -> str:
    """For each call, lines of the form CALL OPERATOR LINE FUNCTION FILE, with tabs; or CALL alone."""
    lines, previous = [""], 0
    pending = collections.deque(stacks)
    for number, nodes in calls_in(code, Graph(graph_text)):
        operators: dict[str, list[str]] = {}
        for node in nodes:
            operators.setdefault(node.place, []).append(node.operator)
        while pending and pending[0][0] <= number:
            start, stack = pending.popleft()
            frames = STACK_FRAME.findall(stack or "")
            if frames and start > previous and not any(operators):
                operators[place_text(*frames[-1])] = []
        places = [f"{number}\t{','.join(names)}\t{place}" for place, names in operators.items() if place]
        lines += places[:MOST_LINES] or [str(number)]
        previous = number
    return "\n".join([*lines, ""])


def source_maps() -> Iterator[tuple[str, str]]:
    """The map of each live graph, with the name of its code's file less the suffix."""
    compiled = sys.modules["torch._inductor.output_code"].CompiledFxGraph
    for graph in gc.get_referrers(compiled):
        if type(graph) is compiled and hasattr(graph, "source_code"):
            text = getattr(graph, "inductor_post_grad_graph_str", "")  # Older releases lack it.
            yield graph.cache_key, source_map(graph.source_code, text, graph.cache_linemap or [])
