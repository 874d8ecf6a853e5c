"""Seeded kernels with an unmasked tile, and decoys that reach as far without one.

Run, it prints a CUDA program that launches the kernel whose name it is given. What each kernel must be found
to do is worked out here from its indices, with nothing taken from cufence's reference kernels.
"""

import random
from typing import NamedTuple

TYPES = {1: "unsigned char", 2: "unsigned short", 4: "unsigned", 8: "unsigned long long"}


class Case(NamedTuple):
    name: str
    element: int
    count: int  # of elements in the buffer
    touched: int  # elements up to the last one touched
    write: bool
    tile: str  # as confirm words it; empty for a decoy
    sizes: tuple  # the kernel's arguments after its two buffers
    grid: tuple
    block: tuple
    body: str
    width: int = 4  # of an access, in bytes
    typed: bool = False  # its mangled name gives the element's type
    opaque: bool = False  # nothing gives the element: it takes void pointers and no size

    @property
    def reach(self):
        return (self.touched - self.count) * self.element


def whole(size, tile):
    return -(-size // tile) * tile


def ragged(chance, tile, most_tiles):
    return tile * chance.randrange(1, most_tiles) + chance.randrange(1, tile)


def access(write, inside):
    return "data[at] = at;" if write else f"T value = data[at]; if ({inside}) out[at] = value + 1;"


def wide_access(write, width, lanes, size):
    """One instruction for `lanes` elements. A read uses only the vectors that are wholly inside."""
    words = range(width // 4)
    shape, registers = f"global.v{len(words)}.u32", ", ".join(f"%{word + write}" for word in words)
    if write:
        values = ", ".join('"r"(at)' for _ in words)
        return f'asm volatile("st.volatile.{shape} [%0], {{{registers}}};" :: "l"(data + at), {values});'
    results = ", ".join(f'"=r"(got[{word}])' for word in words)
    return (
        f"unsigned got[{len(words)}];"
        f' asm volatile("ld.volatile.{shape} {{{registers}}}, [%{len(words)}];"'
        f' : {results} : "l"(data + at));'
        f" if (at + {lanes} <= {size}) out[at] = {' + '.join(f'got[{word}]' for word in words)} + 1;"
    )


def vector(name, chance, element, write, sized):
    width = chance.choice([element, 8, 16])
    lanes, threads = width // element, chance.choice([32, 64, 96, 128, 256])
    each = chance.choice([1, 2, 4, 8] if lanes == 1 else [1, 2])
    tile = threads * each * lanes
    count = tile * chance.randrange(1, 60) + chance.randrange(1, tile - lanes + 1)
    size = "a" if sized else count
    lane = chance.choice([f"threadIdx.x * {each} + k", f"k * {threads} + threadIdx.x"])
    touch = access(write, f"at < {size}") if lanes == 1 else wide_access(write, width, lanes, size)
    work = f"for (int k = 0; k < {each}; k++) {{ int at = first + ({lane}) * {lanes}; {touch} }}"
    if not sized or chance.randrange(2):
        blocks, body = whole(count, tile) // tile, f"int first = blockIdx.x * {tile}; {work}"
    else:
        blocks = chance.randrange(1, 5)
        body = f"for (int first = blockIdx.x * {tile}; first < a; first += gridDim.x * {tile}) {work}"
    sizes, touched = (count,) * sized, whole(count, tile)
    return Case(
        name, element, count, touched, write, str(tile), sizes, (blocks, 1), (threads, 1), body, width
    )


def matrix(name, chance, element, write):
    high, wide = chance.choice([8, 16, 32, 64]), chance.choice([16, 32, 64, 128])
    rows, columns = ragged(chance, high, 12), ragged(chance, wide, 8)
    leading = columns + chance.choice([0, 0, chance.randrange(1, 40)])
    open_rows, open_columns = chance.choice([(True, False), (False, True), (True, True)])
    mask = " && ".join(["true"] + ["row < a"] * (not open_rows) + ["column < b"] * (not open_columns))
    body = (
        f"for (int row = blockIdx.y * {high} + threadIdx.y; row < (blockIdx.y + 1) * {high}; row += 8)"
        f" for (int column = blockIdx.x * {wide} + threadIdx.x;"
        f" column < (blockIdx.x + 1) * {wide}; column += 16)"
        f" if ({mask}) {{ int at = row * c + column; {access(write, 'row < a && column < b')} }}"
    )
    last_row = (whole(rows, high) if open_rows else rows) - 1
    touched = last_row * leading + (whole(columns, wide) if open_columns else columns)
    tile = (
        f"{high}x{wide}" if open_rows and open_columns else f"{high} rows" if open_rows else f"{wide} columns"
    )
    grid = (whole(columns, wide) // wide, whole(rows, high) // high)
    count = (rows - 1) * leading + columns
    sizes = (rows, columns, leading)
    return Case(name, element, count, touched, write, tile, sizes, grid, (16, 8), body, element)


def tiled(seed):
    """The element shows in the signature, in the size arguments, or in both. A count of bytes shows none."""
    chance = random.Random(seed)
    name, element, write = f"tiled{seed}", chance.choice(list(TYPES)), seed % 4 >= 2
    typed = seed % 3 > 0 or element == 1
    if seed % 2:
        return matrix(name, chance, element, write)._replace(typed=typed)
    return vector(name, chance, element, write, sized=seed % 3 < 2)._replace(typed=typed)


def opaque(seed):
    chance = random.Random(seed)
    case = vector(f"opaque{seed}", chance, chance.choice([1, 2, 4]), seed % 2 == 1, sized=False)
    return case._replace(opaque=True, tile=f"{int(case.tile) * case.element:,} bytes")


def decoy(name, write, count, mistake):
    """A masked kernel with blocks of 256, whose mistake reaches the end of the last block."""
    touch = access(write, "at < a")
    body = f"int at = blockIdx.x * 256 + threadIdx.x; if (at < a) {{ {touch} }} {mistake} {{ {touch} }}"
    touched = whole(count, 256)
    name += "_write" if write else "_read"
    return Case(name, 4, count, touched, write, "", (count,), (touched // 256, 1), (256, 1), body)


def persistent_decoy(name, mistake):
    """As `decoy`, with five blocks that are told the number of tiles."""
    case = decoy(name, False, 8352, mistake)
    work = case.body.replace("blockIdx.x", "tile")
    body = f"for (int tile = blockIdx.x; tile < b; tile += gridDim.x) {{ {work} }}"
    return case._replace(sizes=(case.count, case.grid[0]), grid=(5, 1), body=body)


MISTAKES = {
    "bad_index_in_first_block": (8352, "if (at == 0 && (at = 8447) > 0)"),
    "bad_index_in_last_block": (8352, "if (at == 8200 && (at = 8447) > 0)"),
    "fixed_offset": (8352, "if (at < a && (at += 96))"),
    "off_by_one_loop": (8447, "if (at == 0) for (; at <= a; at++)"),
}
TILED = [tiled(seed) for seed in range(50)]
DECOYS = [decoy(name, write, *mistake) for name, mistake in MISTAKES.items() for write in (False, True)]
DECOYS += [
    persistent_decoy(f"persistent_{name}", MISTAKES[name][1])
    for name in ("bad_index_in_last_block", "fixed_offset")
]
OPAQUE = [opaque(seed) for seed in range(3)]


def source(case):
    pointer = "void" if case.opaque else "T"
    parameters = [f"{pointer} *first_buffer", f"{pointer} *second_buffer"]
    parameters += [f"int {name}" for name in "abc"[: len(case.sizes)]]
    arguments = ["data", "out", *map(str, case.sizes)]
    linkage = "" if case.typed else 'extern "C" '
    return f"""namespace {case.name}_space {{
using T = {TYPES[case.element]};
{linkage}__global__ void {case.name}({", ".join(parameters)}) {{
    volatile T *data = (T *)first_buffer;
    [[maybe_unused]] T *out = (T *)second_buffer;
    {case.body}
}}
int run() {{
    T *data, *out;
    if (cudaMalloc(&data, {case.count} * sizeof(T)) || cudaMalloc(&out, {case.count} * sizeof(T))) return 2;
    {case.name}<<<dim3{case.grid}, dim3{case.block}>>>({", ".join(arguments)});
    return cudaDeviceSynchronize() != cudaSuccess;
}}
}}"""


if __name__ == "__main__":
    print("#include <string.h>")
    for case in TILED + DECOYS + OPAQUE:
        print(source(case))
    print("int main(int argc, char **argv) {")
    for case in TILED + DECOYS + OPAQUE:
        print(f'    if (argc > 1 && !strcmp(argv[1], "{case.name}")) return {case.name}_space::run();')
    print("    return 2;\n}")
