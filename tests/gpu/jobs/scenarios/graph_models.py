"""Whole models, and operators that make temporaries of their own, in graphs."""

import torch
import torch.nn.functional as F
from common import batch, capture, perceptron, warm_up
from torch import nn
from torch.utils.checkpoint import checkpoint


def train_in_a_graph(network, loss_of):
    optimizer = torch.optim.SGD(network.parameters(), 1e-3, fused=True)

    def step():
        optimizer.zero_grad()
        loss = loss_of(network)
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimizer.step()
        return loss.detach()

    warm_up(step)
    graph, loss = capture(step)
    losses = []
    for _ in range(3):
        graph.replay()
        losses.append(loss.item())
    return losses


def recurrent():
    inputs = torch.randn(11, 5, 33, device="cuda")
    return train_in_a_graph(nn.LSTM(33, 47, 2).cuda(), lambda network: network(inputs)[0].square().mean())


def recomputed():
    inputs = batch()

    def loss_of(network):
        return F.mse_loss(checkpoint(network, inputs, use_reentrant=False, preserve_rng_state=False), inputs)

    return train_in_a_graph(perceptron(), loss_of)


def transformer():
    layers = [nn.TransformerEncoderLayer(96, 3, 200, batch_first=True) for _ in range(2)]
    network = nn.Sequential(nn.Embedding(501, 96), *layers, nn.Linear(96, 501)).cuda()
    tokens = torch.randint(501, (3, 37), device="cuda")
    return train_in_a_graph(network, lambda _: F.cross_entropy(network(tokens).transpose(1, 2), tokens))


def resnet():
    import torchvision

    images, labels = torch.randn(8, 3, 97, 97, device="cuda"), torch.arange(8, device="cuda")
    network = torchvision.models.resnet18().cuda().to(memory_format=torch.channels_last)
    return train_in_a_graph(network, lambda _: F.cross_entropy(network(images), labels))[0] > 0


def operators():
    values = torch.randn(301, 1003, device="cuda")
    ids = torch.randint(301, (5001,), device="cuda")

    def step():
        square = values[:33, :33] @ values[:33, :33].T + 33 * torch.eye(33, device="cuda")
        return [
            values.flatten().sort().values[::7],
            values.topk(50).values,
            values.flatten().cumsum(0),
            values.softmax(0).var(0),
            torch.fft.rfft(values).abs(),
            torch.linalg.cholesky_ex(square).L,
            torch.zeros_like(values).index_put_((ids,), values[ids], accumulate=True),
            F.interpolate(values[None, None], scale_factor=1.3, mode="bilinear"),
            torch.special.i0e(values),
        ]

    warm_up(step)
    graph, results = capture(step)
    values.normal_()
    graph.replay()
    torch.testing.assert_close(results, step(), rtol=1e-3, atol=1e-2)
    return [result.norm().item() for result in results]


SCENARIOS = [recurrent, recomputed, transformer, operators]
