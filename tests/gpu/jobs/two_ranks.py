"""One of two NCCL ranks that share GPU 0. Run as: launch_two.py python two_ranks.py SCENARIO STEM

The ranks meet in the file STEM.store, and each leaves its numbers in STEM-RANK.json."""

import ctypes
import faulthandler
import json
import os
import sys
import time
import traceback
from pathlib import Path
from types import SimpleNamespace

import torch
import torch.distributed as dist
from torch import nn

EXIT_SKIPPED = 77
SECONDS_ALLOWED = 35
FIRST_NCCL_TO_SHARE_A_GPU = 23000
RANK = int(os.environ["RANK"])
SCENARIO, STEM = sys.argv[1:]

nccl = ctypes.CDLL("libnccl.so.2")  # the one that PyTorch has loaded


def call_nccl(name, *arguments):
    status = getattr(nccl, name)(*arguments)
    assert status == 0, f"{name} gave {status}"


def backend():
    return dist.group.WORLD._get_backend(torch.device("cuda"))


def perceptron():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(101, 333), nn.Tanh(), nn.Linear(333, 7)).cuda()


def train(network):
    """The ranks have different data, so each loss after the first depends on the other rank."""
    optimizer, losses = torch.optim.SGD(network.parameters(), 0.1), []
    torch.manual_seed(RANK + 1)
    for _ in range(4):
        optimizer.zero_grad()
        loss = network(torch.randn(9, 101, device="cuda")).square().mean()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def ddp():
    return train(nn.parallel.DistributedDataParallel(perceptron()))


def fsdp2():
    from torch.distributed.fsdp import fully_shard

    network = perceptron()
    for part in network[0], network[2], network:
        fully_shard(part)
    return train(network)


def make_pair(count=2_000_006):
    """Large enough for the protocol in which NCCL uses a registered buffer in place."""
    return torch.empty(count, device="cuda"), torch.empty(count, device="cuda")


def exchange(sent, received):
    half = len(sent) // 2
    sent.fill_(RANK + 1)
    dist.all_to_all_single(received, sent)
    dist.all_reduce(received)
    dist.all_gather_into_tensor(sent, received[half:])
    sums = [part.double().sum().item() for part in (received[:half], received[half:], sent)]
    assert sums == [2 * half, 4 * half, 8 * half], sums
    return sums


def registered_tensors():
    communicator, tensors = ctypes.c_void_p(backend()._comm_ptr()), make_pair()
    handles = [ctypes.c_void_p() for _ in tensors]
    for tensor, handle in zip(tensors, handles):
        address, size = ctypes.c_void_p(tensor.data_ptr()), ctypes.c_size_t(tensor.nbytes)
        call_nccl("ncclCommRegister", communicator, address, size, ctypes.byref(handle))
    sums = exchange(*tensors)
    for handle in handles:
        call_nccl("ncclCommDeregister", communicator, handle)
    return sums + [bool(handle) for handle in handles]


@ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_void_p)
def nccl_allocate(size, _device, _stream):
    address = ctypes.c_void_p()
    call_nccl("ncclMemAlloc", ctypes.byref(address), ctypes.c_size_t(size))
    return address.value


@ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_void_p)
def nccl_free(address, _size, _device, _stream):
    call_nccl("ncclMemFree", ctypes.c_void_p(address))


def registered_pool():
    """The process group offers its mem_allocator only on GPUs with multicast, so this makes the same one."""
    functions = [ctypes.cast(function, ctypes.c_void_p).value for function in (nccl_allocate, nccl_free)]
    allocator = torch._C._cuda_customAllocator(*functions)
    pool = torch.cuda.MemPool(allocator)
    with torch.cuda.use_mem_pool(pool):
        tensors = make_pair()
    backend().register_mem_pool(pool)
    sums = exchange(*tensors)
    backend().deregister_mem_pool(pool)
    del tensors, pool  # The pool calls its allocator as it goes.
    return sums


def captured_all_reduce():
    inputs, graph, sums = torch.zeros(1_000_003, device="cuda"), torch.cuda.CUDAGraph(), []
    # The process group's watchdog thread asks about earlier work, which a global capture may forbid.
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        dist.all_reduce(inputs)
        output = inputs * 2
        dist.all_reduce(output)
    for step in range(3):
        inputs.fill_(RANK + step)
        graph.replay()
        sums.append(output.double().sum().item())
    assert sums == [value * len(inputs) for value in (4, 12, 20)], sums
    return sums


def meet():
    """NCCL connects in a collective's first call, on the CPU. In later ones a rank waits on the GPU."""
    dist.all_reduce(torch.ones(1000, device="cuda"))
    torch.cuda.synchronize()


def overrun():
    if RANK == 1:
        time.sleep(2)  # Rank 0 is waiting by then.
        short = torch.zeros(4000, device="cuda")
        interface = {**short.__cuda_array_interface__, "shape": (8000,)}
        torch.as_tensor(SimpleNamespace(__cuda_array_interface__=interface), device="cuda").fill_(1)
        torch.cuda.synchronize()
    meet()


def absent():
    if RANK == 1:
        while not Path("give-up").exists():
            time.sleep(0.05)
        os._exit(1)
    meet()


def main():
    faulthandler.dump_traceback_later(SECONDS_ALLOWED, exit=True)
    version = ctypes.c_int()
    call_nccl("ncclGetVersion", ctypes.byref(version))
    if version.value < FIRST_NCCL_TO_SHARE_A_GPU:
        print(f"two ranks on one GPU need NCCL 2.30 or later, and this is {version.value}", file=sys.stderr)
        sys.exit(EXIT_SKIPPED)
    os.environ.update(
        NCCL_MULTI_RANK_GPU_ENABLE="1", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1", NCCL_RAS_ENABLE="0"
    )
    os.environ.setdefault("NCCL_DEBUG", "WARN")
    torch.cuda.set_device(0)
    store = Path(f"{STEM}.store").absolute()
    dist.init_process_group("nccl", init_method=f"file://{store}", rank=RANK, world_size=2)
    meet()
    print(f"rank {RANK} has met the other", file=sys.stderr)
    Path(f"{STEM}-{RANK}.json").write_text(json.dumps(globals()[SCENARIO]()))
    meet()
    dist.destroy_process_group()


try:
    main()
except Exception:
    traceback.print_exc()
    os._exit(1)  # An orderly exit may wait for the other rank.
