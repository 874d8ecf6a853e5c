"""One rank of NCCL."""

import contextlib
import copy
import os

import torch
import torch.distributed as dist
from common import capture, ones, perceptron, total, train, warm_up


@contextlib.contextmanager
def one_rank():
    os.environ.update(NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
    torch.cuda.set_device(0)
    dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1)
    yield
    dist.destroy_process_group()


def all_reduce_in_a_capture():
    inputs, sums = ones(100_003), []

    def step():
        reduced = inputs * 2
        dist.all_reduce(reduced)
        dist.all_reduce(reduced, dist.ReduceOp.AVG, async_op=True).wait()
        gathered = torch.empty_like(reduced)
        dist.all_gather_into_tensor(gathered, reduced)
        return gathered + 1

    with one_rank():
        warm_up(step)
        # The process group's watchdog thread asks about earlier work, which a global capture may forbid.
        graph, output = capture(step, capture_error_mode="thread_local")
        for _ in range(3):
            inputs += 1
            graph.replay()
            sums.append(total(output))
        del graph  # NCCL does not destroy a communicator while a graph uses it.
    assert sums == [value * len(inputs) for value in (5, 7, 9)]
    return sums


def data_parallel():
    from torch.distributed.fsdp import fully_shard

    plain = perceptron()
    replicated, sharded = copy.deepcopy(plain), copy.deepcopy(plain)
    losses = train(plain)
    with one_rank():
        parallel = torch.nn.parallel.DistributedDataParallel(replicated)
        torch.testing.assert_close(train(replicated, parallel), losses, rtol=1e-4, atol=1e-5)
        fully_shard(sharded)
        torch.testing.assert_close(train(sharded), losses, rtol=1e-4, atol=1e-5)
    return losses


SCENARIOS = [all_reduce_in_a_capture, data_parallel]
