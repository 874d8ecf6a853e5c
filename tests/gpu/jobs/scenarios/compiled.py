"""Triton's kernels and torch.compile in graphs."""

import copy

import torch
import torch._inductor.config
import triton
import triton.language as tl
from common import batch, capture, counting_replays, ones, perceptron, total, train


@triton.jit
def double(source, target, COUNT: tl.constexpr):
    at = tl.arange(0, COUNT)
    tl.store(target + at, 2 * tl.load(source + at))


def triton_in_a_capture():
    inputs = ones(1024)

    def step():
        output = torch.empty_like(inputs)
        double[(1,)](inputs, output, 1024)
        return output

    step()
    graph, output = capture(step)
    graph.replay()
    return total(output)


def compiled_in_a_capture():
    function, inputs = torch.compile(lambda x: (x * 2).sin() + 1), ones(1024)
    function(inputs)
    graph, output = capture(lambda: function(inputs))
    graph.replay()
    return output.sum().item()


@torch.no_grad()
def infer(network, mode, make_inputs, tolerance):
    compiled = torch.compile(network, mode=mode)
    with counting_replays() as counts:
        for _ in range(6):
            inputs = make_inputs()
            torch.testing.assert_close(compiled(inputs), network(inputs), rtol=tolerance, atol=tolerance)
    assert counts["replays"] >= 4, counts
    return counts


def reduce_overhead():
    return infer(perceptron(), "reduce-overhead", batch, 1e-3)


def reduce_overhead_training():
    eager = perceptron()
    network = copy.deepcopy(eager)
    with counting_replays() as counts:
        expected, losses = train(eager), train(network, torch.compile(network, mode="reduce-overhead"))
    torch.testing.assert_close(losses, expected, rtol=1e-3, atol=1e-4)
    assert counts["replays"] >= 8, counts
    return losses, counts


def max_autotune():
    network = torch.nn.Sequential(torch.nn.Linear(64, 64, bias=False), torch.nn.GELU()).cuda().half()
    # With a cache, only the first run on a machine would time the candidate kernels.
    with torch._inductor.config.patch(force_disable_caches=True):
        return infer(network, "max-autotune", lambda: torch.randn(33, 64, device="cuda").half(), 1e-2)


def generation():
    """With a static cache, transformers compiles its decoding step into a graph."""
    from transformers import LlamaConfig, LlamaForCausalLM

    shape = LlamaConfig(
        vocab_size=999, hidden_size=128, intermediate_size=300, num_hidden_layers=1, num_attention_heads=2
    )
    model, prompt = LlamaForCausalLM(shape).cuda().eval(), torch.arange(3, 9, device="cuda")[None]
    expected = model.generate(prompt, max_new_tokens=12, do_sample=False)
    with counting_replays() as counts:
        tokens = model.generate(prompt, max_new_tokens=12, do_sample=False, cache_implementation="static")
    assert torch.equal(tokens, expected)
    return tokens.tolist(), counts


# The others take long enough for a process each.
SCENARIOS = [triton_in_a_capture, compiled_in_a_capture, reduce_overhead, reduce_overhead_training]
