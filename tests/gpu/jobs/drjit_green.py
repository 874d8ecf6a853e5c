"""An array is made outside a green context, and used and freed inside it while its kernel still runs."""

import drjit as dr
from drjit.cuda import Float, UInt32

SIZE = 1_000_003
green, total = dr.cuda.green_context(1), 0
for _ in range(20):
    table = dr.arange(Float, SIZE) * 0 + 1
    dr.make_opaque(table)
    dr.sync_thread()
    with green:
        picked = sum(dr.gather(Float, table, (dr.arange(UInt32, SIZE) + step) % SIZE) for step in range(100))
        dr.eval(picked)
        del table
        dr.sync_thread()
        total += picked[-1]
print("total (should be 2000.0):", total)
