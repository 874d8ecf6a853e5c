"""The programs in examples/pytorch."""

from expectations import line_of
from machine import PYTORCH_EXAMPLES
from running import python


class Example:
    def __init__(self, name):
        self.path = PYTORCH_EXAMPLES / f"{name}.py"
        self.job = python(self.path)

    def line(self, fragment):
        return line_of(self.path, fragment)
