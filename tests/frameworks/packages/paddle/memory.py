"""The system allocator, the pool, and the choice between them."""

from __future__ import annotations

import ctypes
from collections import defaultdict

from .base import FLAGS, STATISTICS, call

CHUNK = 8 << 20


class Allocator:
    def take(self, size: int) -> int:
        address = ctypes.c_uint64()
        call("malloc", ctypes.byref(address), size)
        STATISTICS["Reserved"] += size
        return address.value

    def give(self, address: int, size: int) -> None:
        call("free", address)
        STATISTICS["Reserved"] -= size


class Pool(Allocator):
    """Cuts chunks at multiples of 256 bytes."""

    def __init__(self) -> None:
        self.next = self.end = 0
        self.spare: dict[int, list[int]] = defaultdict(list)

    def take(self, size: int) -> int:
        STATISTICS["Allocated"] += size
        if self.spare[size]:
            return self.spare[size].pop()
        if self.next + size > self.end:
            self.next = super().take(max(size, CHUNK))
            self.end = self.next + max(size, CHUNK)
        address = self.next
        self.next = address + size + -size % 256
        return address

    def give(self, address: int, size: int) -> None:
        STATISTICS["Allocated"] -= size
        self.spare[size].append(address)


def select() -> Allocator:
    return Allocator() if FLAGS["FLAGS_use_system_allocator"] else Pool()


ORDINARY = select()
OF_CAPTURE: list[Allocator] = []


def for_tensors() -> Allocator:
    return OF_CAPTURE[0] if OF_CAPTURE else ORDINARY
