"""Many of Dr.Jit's operations on odd sizes. Each result goes to the JSON file that is named, as a number.

With `optix` as a second argument, its kernels are ray-tracing launches."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import drjit as dr
import numpy as np
from drjit.cuda import ad as cuda

SIZES = 1, 2, 3, 5, 31, 33, 129, 1023, 1025, 2049, 4097, 8191, 70_001, 1_000_003
dr.set_flag(dr.JitFlag.ForceOptiX, "optix" in sys.argv)


def stored(value):
    dr.eval(value)
    return value


def numbers(size, kind=cuda.Float):
    return kind(np.arange(size) * 7 % 11)


def masks(size):
    mask = stored(numbers(size) > 4)
    return [dr.compress(mask), dr.any(mask), dr.all(mask), dr.count(mask), mask]


def reductions(size):
    results = []
    for kind in cuda.Float, cuda.Float64, cuda.UInt32, cuda.Int64:
        values = numbers(size, kind)
        results += [dr.sum(values), dr.max(values), dr.prefix_sum(values), dr.block_sum(values, min(size, 3))]
    return [*results, dr.dot(numbers(size), numbers(size)), dr.min(numbers(size, cuda.Float16))]


def scatters(size):
    results, last = [], dr.full(cuda.UInt32, size - 1, 5)
    for kind in cuda.Float16, cuda.Float, cuda.Float64, cuda.UInt32:
        values = numbers(size, kind)
        dr.scatter_add(values, 1, last)
        results += [values, dr.gather(kind, values, last)]
    mask = stored(numbers(size) > 99)
    dr.scatter(mask, True, last)
    return [*results, mask, dr.gather(cuda.Bool, mask, last)]


def packets(size):
    values, index = numbers(4 * size), dr.arange(cuda.UInt32, size)
    rows, copy = dr.gather(cuda.Array4f, values, index), dr.zeros(cuda.Float, 4 * size)
    dr.scatter_add(copy, rows, index)
    return [copy, dr.ravel(dr.unravel(cuda.Array3f, numbers(3 * size)))]


def tensors(size):
    rows = min(size, 1025)
    matrix = cuda.TensorXf(numbers(rows * 7), (rows, 7))
    return [matrix[::2, 1:], dr.sum(matrix, axis=0), matrix.T @ matrix, dr.sort(numbers(size))]


def gradients(size):
    values = numbers(size)
    dr.enable_grad(values)
    dr.backward(dr.sum(dr.square(dr.gather(cuda.Float, values, dr.arange(cuda.UInt32, size) // 2))))
    return [values.grad]


def control(size):
    branches = [lambda x: x + 1, lambda x: x * 2, lambda x: x - 3]
    with dr.scoped_set_flag(dr.JitFlag.SymbolicCalls, False):
        chosen = dr.switch(numbers(size, cuda.UInt32) % 3, branches, numbers(size))
    (grown,) = dr.while_loop(
        (numbers(size),), lambda x: x < 12, lambda x: (x + 5,), mode="evaluated", compress=True
    )
    return [chosen, grown]


def textures(size):
    edge = min(size, 129)
    texture = cuda.Texture2f(cuda.TensorXf(numbers(edge * 3 * 3), (edge, 3, 3)))
    return [*texture.eval(cuda.Array2f(0.999, 0.999)), texture.tensor()]


@dr.freeze
def recorded_sum(values):
    return dr.prefix_sum(values) + dr.sum(values)


@dr.freeze
def recorded_selection(values):
    return dr.compress(values < 5)


def frozen(size):
    return [function(numbers(size)) for function in (recorded_sum, recorded_selection) for _ in range(2)]


def beside_llvm(size):
    kind = dr.llvm.ad.Float if dr.has_backend(dr.JitBackend.LLVM) else np.array
    return [cuda.Float(np.asarray(kind(numbers(size).numpy()) + 1)) - 1]


def run(operation):
    dr.set_flag(dr.JitFlag.ForceOptiX, "optix" in sys.argv)
    results = {}
    for size in SIZES:
        for place, result in enumerate(operation(size)):
            values = np.asarray(result, dtype=float).ravel()
            results[f"{operation.__name__} {size} {place}"] = float(
                values @ (np.arange(len(values)) % 13 + 1)
            )
    return results


OPERATIONS = masks, reductions, scatters, packets, tensors, gradients, control, textures, frozen, beside_llvm
alone = [run(operation) for operation in OPERATIONS]
dr.flush_malloc_cache()
with ThreadPoolExecutor(3) as threads:
    assert list(threads.map(run, OPERATIONS[:3])) == alone[:3]
Path(sys.argv[1]).write_text(json.dumps({name: value for part in alone for name, value in part.items()}))
