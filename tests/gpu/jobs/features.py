"""PyTorch features that lean on its allocator. The variant names one."""

import os
import tempfile

import results
import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn


def perceptron():
    return nn.Sequential(nn.Linear(101, 257), nn.GELU(), nn.Linear(257, 11)).to("cuda")


def train(network, parameters):
    optimizer, losses = torch.optim.SGD(parameters, lr=0.1), []
    for _ in range(5):
        optimizer.zero_grad()
        loss = network(torch.randn(33, 101, device="cuda")).square().mean()
        loss.backward()
        optimizer.step()
        losses.append(loss.detach().clone())
    return {"losses": torch.stack(losses)}


def compiled(mode=None):
    network = perceptron()
    return train(torch.compile(network, mode=mode), network.parameters())


def reduce_overhead():
    return compiled("reduce-overhead")


def mixed_precision():
    torch.backends.cudnn.benchmark, torch.backends.cudnn.deterministic = True, False
    layers = [nn.Conv2d(3, 17, 3), nn.ReLU(), nn.Conv2d(17, 9, 5), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    network = nn.Sequential(*layers).to("cuda")
    data = torch.utils.data.TensorDataset(torch.randn(45, 3, 61, 59), torch.randint(9, (45,)))
    optimizer, scaler, losses = torch.optim.Adam(network.parameters()), torch.amp.GradScaler(), []
    for images, labels in torch.utils.data.DataLoader(data, 7, num_workers=2, pin_memory=True):
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.float16):
            loss = F.cross_entropy(network(images.cuda(non_blocking=True)), labels.cuda(non_blocking=True))
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        losses.append(loss.detach().half())
    return {"losses": torch.stack(losses)}


def sharded():
    from torch.distributed.fsdp import fully_shard

    os.environ.update(NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
    torch.cuda.set_device(0)
    with tempfile.TemporaryDirectory() as folder:
        dist.init_process_group("nccl", store=dist.FileStore(f"{folder}/store", 1), rank=0, world_size=1)
        network = perceptron()
        for part in network[0], network[2], network:
            fully_shard(part)
        losses = train(network, network.parameters())
        torch.cuda.synchronize()
        dist.destroy_process_group()
    return losses


def generation():
    from transformers import GPT2Config, GPT2LMHeadModel

    shape = GPT2Config(n_layer=2, n_embd=128, n_head=4, vocab_size=1001, initializer_range=0.5)
    model = GPT2LMHeadModel(shape).to("cuda").eval()
    prompt = torch.randint(1001, (3, 7), device="cuda")
    return {"tokens": model.generate(prompt, max_new_tokens=19, do_sample=False, pad_token_id=0)}


def transposed_convolution():
    layer = nn.ConvTranspose3d(9, 1, 8, stride=(4, 3, 1), padding=(8, 0, 8), dilation=(2, 1, 2)).to("cuda")
    volume = torch.randn(9, 9, 9, 9, 9, device="cuda", requires_grad=True)
    output = layer(volume)
    output.square().sum().backward()
    return {"output": output, "input gradient": volume.grad, "weight gradient": layer.weight.grad}


def snapshot():
    torch.cuda.memory._record_memory_history()
    network = perceptron()
    losses = train(network, network.parameters())
    assert torch.cuda.memory_snapshot()
    with tempfile.NamedTemporaryFile() as file:
        torch.cuda.memory._dump_snapshot(file.name)
    torch.cuda.memory._record_memory_history(None)
    return losses


if __name__ == "__main__":
    results.save(lambda variant: globals()[variant]())
