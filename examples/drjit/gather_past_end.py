"""A Dr.Jit gather a little past the end of a table. On its own the job exits 0, because Dr.Jit's pool has
rounded the table up to 4 MiB, in the block of a dead array.

With `write` it is a scatter, with `optix` it runs as a ray-tracing launch, and `correct` stays inside."""

import sys

import drjit as dr
from drjit.cuda import Float, UInt32

dr.set_flag(dr.JitFlag.ForceOptiX, "optix" in sys.argv)

earlier = dr.arange(Float, 1_000_000)
dr.eval(earlier)
del earlier
table = dr.arange(Float, 600_000)
dr.eval(table)
where = dr.arange(UInt32, 16) + (599_984 if "correct" in sys.argv else 602_000)
if "write" in sys.argv:
    dr.scatter(table, Float(where), where)
    result = table
else:
    result = dr.gather(Float, table, where)
dr.eval(result)
print("last (should be 599999.0):", result[-1])
