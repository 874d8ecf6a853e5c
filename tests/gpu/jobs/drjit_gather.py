"""A Dr.Jit gather from far outside its source, or with `correct` from inside. `debug` sets debug mode."""

import sys

import drjit as dr
from drjit.cuda import Float, UInt32

dr.set_flag(dr.JitFlag.Debug, "debug" in sys.argv)


def pick(source, positions):
    return dr.gather(Float, source, positions)


source = dr.arange(Float, 1024)
positions = dr.arange(UInt32, 16) + (100 if "correct" in sys.argv else 100_000_000)
dr.eval(source, positions)
picked = pick(source, positions)
dr.eval(picked)
dr.sync_thread()
print("sum (should be 1720.0):", dr.sum(picked)[0])
