"""Leaks a buffer, of a size of its own, from each of many places, and prints the stack that Python sees.

usage: stacks.py ENGINE
"""

import ctypes
import itertools
import json
import sys
import threading
import time

engine = ctypes.CDLL(sys.argv[1])
engine.engine_start()
allocate = engine.engine_allocate
sizes = itertools.count(1000)
expected = {}


def here():
    """A new size. The call that takes it must be on the same line."""
    size, frame, stack = next(sizes), sys._getframe(1), []
    while frame:
        stack.append([frame.f_code.co_filename, frame.f_code.co_name, frame.f_lineno])
        frame = frame.f_back
    expected[size] = stack
    return size


def inner():
    allocate(here())


def generator():
    yield allocate(here())
    yield allocate(here())


async def coroutine():
    allocate(here())


def in_thread():
    allocate(here())


def through_c(item):
    return allocate(here())


class Model:
    def forward(self):
        return [allocate(here()) for _ in range(1)]


def run(source, file):
    exec(compile(source, file, "exec"), {"allocate": allocate, "here": here})


allocate(here())
inner()
list(generator())
list(coroutine().__await__())
sorted([0], key=through_c)
Model().forward()
thread = threading.Thread(target=in_thread)
thread.start()
thread.join()

for file, name in [
    ("/données/é.py", "été"),
    ("/模型/层.py", "前向"),
    ("/🙂/🚀.py", "f"),
    ("/" + "x" * 900 + ".py", "g"),
]:
    run(f"def {name}():\n    allocate(here())\n{name}()", file)

# Each of these dies before the next is made, and differs from it in one way.
for number in range(30):
    run("\n" * number + "allocate(here())", "<lines>")
for number in range(30):
    run("x = 1\n" * 200 + "\n" * number + "allocate(here())\n" + "x = 1\n" * 200, "<middle>")
for number in range(10, 40):
    run("allocate(here())", f"<{number}>")
for number in range(10, 40):
    run("allocate(here())", f"/cache/{number}/a_long_and_constant_name_{number}_of_a_generated_module.py")

for number in range(10, 40):  # often enough to be recognised without a walk
    run("for size in [here()] * 4: allocate(size)", f"<again {number}>")

# As in PyTorch, backward() is installed code, and nothing else calls CUDA between the two passes.
scope = {"engine": engine, "here": here}
source = "def backward():\n    engine.engine_allocate_elsewhere(here())"
exec(compile(source, "/site-packages/torch/_tensor.py", "exec"), scope)
scope["backward"]()
time.sleep(0.002)
scope["backward"]()

json.dump(expected, sys.stdout)
