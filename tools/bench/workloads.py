"""Each function sets a workload up and returns its step. catalogue.py lists them."""

from __future__ import annotations

import random
from typing import Callable

import networks
import torch
import torch.nn.functional as F

Step = Callable[[], object]


def gpt2() -> Step:
    return networks.gpt2_training(batch=8, length=1024).step


def resnet50() -> Step:
    return networks.resnet50_training(batch=128, autocast=True).step


def one_token() -> Step:
    network = networks.gpt2().bfloat16().requires_grad_(False)
    token = networks.random_tokens(1, 1)
    return lambda: networks.gpt2_logits(network, token)


def tiny_adds() -> Step:
    start = torch.zeros(256, device="cuda")

    def step() -> None:
        value = start
        for _ in range(1000):
            value = value + 1

    return step


def graph_replay() -> Step:
    forward = one_token()
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        forward()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        forward()
    # The graph needs the weights, which only `forward` keeps alive.
    return lambda: (graph.replay(), forward)


def streams() -> Step:
    main, sides = torch.cuda.current_stream(), [torch.cuda.Stream() for _ in range(4)]
    weight = torch.randn(2048, 2048, device="cuda", dtype=torch.bfloat16) / 45

    def step() -> None:
        outputs = []
        for side in sides:
            state = torch.randn_like(weight)
            side.wait_stream(main)
            state.record_stream(side)
            with torch.cuda.stream(side):
                for _ in range(16):
                    state = F.gelu(state @ weight)
            outputs.append(state)
        for side, output in zip(sides, outputs):
            main.wait_stream(side)
            output.record_stream(main)
        torch.stack(outputs).sum()

    return step


def changing_shapes() -> Step:
    layers = [networks.gpt2_layer()["perceptron"].to("cuda", torch.bfloat16) for _ in range(4)]
    sizes = random.Random(0)

    def step() -> None:
        state = torch.randn(sizes.randint(256, 16384), networks.WIDTH, device="cuda", dtype=torch.bfloat16)
        for layer in layers:
            state = state + layer(state)
        state.float().square().mean().backward()

    return step


def kv_cat() -> Step:
    """The cache grows from 128 tokens to 428, and then starts again."""
    torch.backends.cuda.enable_cudnn_sdp(False)  # which would plan anew for each length
    token = torch.randn(1, 16, 1, 128, device="cuda", dtype=torch.bfloat16)
    layers: list[list[torch.Tensor]] = []

    def step() -> object:
        if not layers or layers[0][0].shape[2] == 428:
            layers[:] = [[token.repeat(1, 1, 128, 1) for _ in range(2)] for _ in range(24)]
        for cache in layers:
            for side in 0, 1:
                cache[side] = torch.cat([cache[side], token], dim=2)
            attended = F.scaled_dot_product_attention(token, *cache)
        return attended[0, 0, 0, 0].item()

    return step


def masks() -> Step:
    rows, thresholds = torch.randn(200_000, 16, device="cuda"), random.Random(0)

    def step() -> None:
        for _ in range(10):
            chosen = rows[rows[:, 0] > thresholds.uniform(-2, 2)]
            ordered = (chosen * 2).sort(dim=0).values
            torch.unique((ordered[:, 0] * 100).long())

    return step
