"""A long test suite in one process. Each test runs one 400-line model under a deep runner, so each launch has
a stack of its own. The last test overruns a buffer of its own, and one made before the first test.

usage: many_stacks.py ENGINE TESTS
"""

import ctypes
import sys

engine = ctypes.CDLL(sys.argv[1])
engine.engine_start()
engine.engine_allocate.restype = ctypes.c_void_p
weights = engine.engine_allocate(1000)


def runner(depth, test):
    return runner(depth - 1, test) if depth else test()


def test_with_bugs():
    scratch = engine.engine_allocate(2000)
    engine.engine_write(ctypes.c_void_p(weights), 1000)
    engine.engine_write(ctypes.c_void_p(scratch), 2000)


scope = {"launch": engine.engine_launch}
exec(compile("def model():\n" + "    launch()\n" * 400, "model.py", "exec"), scope)
for number in range(int(sys.argv[2])):
    exec(compile("def test():\n    model()\n", f"test_{number}.py", "exec"), scope)
    runner(45, scope["test"])
    engine.engine_synchronize()
runner(45, test_with_bugs)
