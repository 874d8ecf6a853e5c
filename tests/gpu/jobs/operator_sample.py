"""Runs one operator on a view that lies outside its tensor's memory."""

import sys

import torch
import torch.nn.functional as F

OPERATORS = {
    "add": lambda x: x + 1,
    "sum": lambda x: x.sum(0),
    "mm": lambda x: x @ torch.ones(1024, 256, device="cuda"),
    "copy_": lambda x: x.to(torch.float16),
    "_softmax": lambda x: x.softmax(-1),
    "cat": lambda x: torch.cat([x, x], 1),
    "native_layer_norm": lambda x: F.layer_norm(x, [1024]),
}


class Oversized:
    def __init__(self, tensor):
        self.__cuda_array_interface__ = {**tensor.__cuda_array_interface__, "shape": (512, 1024)}


short = torch.ones(500, 1024, device="cuda")
OPERATORS[sys.argv[1]](torch.as_tensor(Oversized(short), device="cuda"))
torch.cuda.synchronize()
