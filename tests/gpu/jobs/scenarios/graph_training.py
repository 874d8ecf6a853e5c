"""Backward passes, optimizers and NVIDIA's libraries in graphs that are captured by hand."""

import copy

import torch
import torch.nn.functional as F
from common import batch, capture, perceptron, train, warm_up
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel


def graphed_callables():
    eager = nn.Sequential(perceptron(), perceptron())
    network = copy.deepcopy(eager)
    samples = (batch(),), (batch().requires_grad_(),)
    first, second = torch.cuda.make_graphed_callables((network[0], network[1]), samples)
    expected, losses = train(eager), train(network, lambda inputs: second(first(inputs)))
    torch.testing.assert_close(losses, expected, rtol=1e-4, atol=1e-5)
    return losses


def mixed_precision_loss(network, inputs, dtype):
    with torch.autocast("cuda", dtype, cache_enabled=False):
        return F.mse_loss(network(inputs), inputs)


def whole_step():
    network, inputs = perceptron(), batch()
    optimizer = torch.optim.Adam(network.parameters(), capturable=True)

    def step():
        optimizer.zero_grad()
        loss = mixed_precision_loss(network, inputs, torch.bfloat16)
        loss.backward()
        optimizer.step()
        return loss.detach()

    warm_up(step)
    graph, loss = capture(step)
    losses = []
    for _ in range(4):
        graph.replay()
        losses.append(loss.item())
    assert losses[-1] < losses[0]
    return losses


def scaled_gradients():
    """The scaler waits for the GPU, so the optimizer runs outside the graph, on gradients made inside."""
    network, inputs = perceptron(), batch()
    optimizer, scaler = torch.optim.Adam(network.parameters()), torch.amp.GradScaler(init_scale=1024)

    def backward():
        optimizer.zero_grad()
        loss = mixed_precision_loss(network, inputs, torch.float16)
        scaler.scale(loss).backward()
        return loss.detach()

    warm_up(backward)
    graph, loss = capture(backward)
    losses = []
    for _ in range(4):
        graph.replay()
        scaler.step(optimizer)
        scaler.update()
        losses.append(loss.item())
    assert losses[-1] < losses[0]
    return losses


def replay_with_gradients(function, *shapes):
    """Compares a replay on new inputs with an eager run. Returns the norms of the output and gradients."""
    inputs = [torch.randn(shape, dtype=torch.float16, device="cuda", requires_grad=True) for shape in shapes]

    def step():
        output = function(*inputs)
        return [output.detach(), *torch.autograd.grad(output, inputs, output.detach().sin())]

    warm_up(step)
    graph, results = capture(step)
    for tensor in inputs:
        tensor.detach().normal_()
    graph.replay()
    norms = [result.float().norm().item() for result in results]
    for result, expected, norm in zip(results, step(), norms):
        assert (result - expected).float().norm() < 0.02 * norm
    return norms


def benchmarked_convolutions():
    def two_layers(images, first, second):
        return F.conv2d(F.conv2d(images, first / 8).relu(), second / 32, padding=1)

    with torch.backends.cudnn.flags(enabled=True, benchmark=True):
        return replay_with_gradients(two_layers, (7, 3, 61, 59), (16, 3, 3, 3), (9, 16, 3, 3))


def attention():
    def replay():
        return replay_with_gradients(F.scaled_dot_product_attention, *[(3, 5, 80, 64)] * 3)

    norms = {"default": replay()}
    for backend in SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION:
        with sdpa_kernel([backend, SDPBackend.MATH]):  # Not every GPU has each of them.
            norms[backend.name] = replay()
    return norms


SCENARIOS = [graphed_callables, whole_step, scaled_gradients, benchmarked_convolutions, attention]
