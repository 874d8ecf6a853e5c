"""Made up: the part of PyTorch that cufence changes or reads. Each function says that it is PyTorch's own."""

import contextlib
import ctypes
import math
import os
import types

ctypes.CDLL(os.environ["BUILD"] + "/tests/process/libc10_cuda.so")


class UntypedStorage:
    def _share_cuda_(self) -> str:
        return "own"


class Tensor:
    """Memory of the simulated driver, with what a report asks of a tensor."""

    is_cuda, dtype = True, "torch.int32"

    def __init__(self, address, shape, base=None):
        self.address, self.shape, self._base = address, shape, base

    def __torch_dispatch__(self):
        raise NotImplementedError

    def data_ptr(self):
        return self.address.value

    def numel(self):
        return math.prod(self.shape)

    def element_size(self):
        return 4


_C = types.SimpleNamespace(DisableTorchFunction=contextlib.nullcontext)
