"""Made up: the part of PyTorch that the hook changes. Each function says that it is PyTorch's own."""

import ctypes
import os

ctypes.CDLL(os.environ["BUILD"] + "/tests/process/libc10_cuda.so")


class UntypedStorage:
    def _share_cuda_(self) -> str:
        return "own"
