"""torch.compile's trees of graphs. A new branch after a replay restores a checkpoint of their pool."""

import random

import torch
import torch._inductor.config
from common import counting_replays
from torch._inductor.cudagraph_trees import get_container
from torch.testing import assert_close


def graphed(function):
    return torch.compile(function, mode="reduce-overhead")


def checkpoints_restored():
    count = get_container(0).tree_manager.debug_checkpointing_counter
    assert count > 0
    return count


def branches():
    root = graphed(lambda x: (x + 1, x * 2, x[:77] - 3))
    left, right = graphed(lambda x: x.sin() + 1), graphed(lambda x: x.cos() * 3)

    def step(goes_left, keeps_doubled):
        inputs = torch.randn(100_001, device="cuda")
        raised, doubled, head = root(inputs)
        if not keeps_doubled:
            del doubled
        if goes_left:
            assert_close(left(raised), (inputs + 1).sin() + 1)
        else:
            assert_close(right(raised), (inputs + 1).cos() * 3)
        assert_close(head, inputs[:77] - 3)
        assert_close(raised, inputs + 1)
        if keeps_doubled:
            assert_close(doubled, inputs * 2)

    for turn in range(16):
        torch.compiler.cudagraph_mark_step_begin()
        step(goes_left=turn < 5 or turn % 2 == 1, keeps_doubled=turn < 10)
    return checkpoints_restored()


def random_paths():
    """Random calls and lifetimes, with PyTorch's own checks of the pool at every replay."""
    torch._dynamo.reset()
    count, chance = 600_001, random.Random(3)
    eager = [
        lambda x: (x + 1, x * 2),
        lambda x: (x - 5, torch.cat([x, x]).flip(0)[:count] * 1),
        lambda x: (x.flip(0), x.abs()),
    ]
    compiled = [graphed(function) for function in eager]
    paths = [[chance.randrange(1000) for _ in range(4)] for _ in range(14)]

    def follow(path):
        """Each number picks an input, a function, and maybe a tensor to drop."""
        inputs = torch.randint(99, (count,), device="cuda").float()
        live = [(inputs, inputs.clone())]
        for number in path:
            tensor, expected = live[number % len(live)]
            function = number // 7 % len(eager)
            live += zip(compiled[function](tensor), eager[function](expected))
            del tensor
            if number % 5 < 3:
                live.pop(number // 3 % len(live))
        assert all(torch.equal(*pair) for pair in live)

    checks = torch._inductor.config.patch({"triton.fast_path_cudagraph_asserts": True})
    with checks, counting_replays() as counts:
        for _ in range(120):
            torch.compiler.cudagraph_mark_step_begin()
            follow(chance.choice(paths))
    assert counts["replays"] > 0
    return counts, checkpoints_restored()


SCENARIOS = [branches, random_paths]
