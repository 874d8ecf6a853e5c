"""Runs vLLM's offline engine on a small made-up Qwen3, and prints checksums of its tokens in a RESULT line.

It needs no tokenizer and downloads nothing. Its connections stay on loopback, but PyTorch's rendezvous store
listens on every local address while it runs.
"""

import argparse
import faulthandler
import hashlib
import importlib
import json
import os
import random
import signal
import sys
import tempfile
import time
from pathlib import Path

# vLLM reads some of these as it is imported.
DEFAULT_VARIABLES = {
    "VLLM_HOST_IP": "127.0.0.1",
    "VLLM_LOOPBACK_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "NCCL_SOCKET_IFNAME": "lo",
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "HF_HUB_OFFLINE": "1",
    "VLLM_USE_FLASHINFER_SAMPLER": "0",
    "VLLM_USE_DEEP_GEMM": "0",
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",
    "OMP_NUM_THREADS": "1",
    "TVM_FFI_DISABLE_TORCH_C_DLPACK": "1",
}
LATE_IMPORTS = [
    "vllm.compilation.backends",
    "vllm.model_executor.warmup.minimax_m3_msa_warmup",
    "vllm.v1.worker.gpu.model_runner",
    "vllm.v1.worker.gpu_worker",
]
VOCABULARY = 32000
MODEL = {
    "architectures": ["Qwen3ForCausalLM"],
    "model_type": "qwen3",
    "dtype": "bfloat16",
    "vocab_size": VOCABULARY,
    "hidden_size": 1024,
    "intermediate_size": 3072,
    "num_attention_heads": 16,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "hidden_act": "silu",
    "max_position_embeddings": 2048,
    "rms_norm_eps": 1e-6,
    "rope_theta": 1e6,
    "tie_word_embeddings": False,
}


class Probe:
    """Mixed into vLLM's worker, so it runs in whichever process has the GPU."""

    def spread_weights(self):
        """Dummy weights, norms included, lie so near zero that attention would hardly change a token."""
        import torch

        generator = torch.Generator("cuda").manual_seed(1)
        for _, weight in sorted(self.model_runner.model.named_parameters()):
            if weight.dim() == 1:
                weight.data.fill_(1)
            else:
                weight.data.normal_(0, 0.04, generator=generator)

    def memory_figures(self):
        """Sizes are in MiB."""
        import torch

        sizes = {
            "weights": self.model_runner.model_memory_usage,
            "activations": getattr(self, "peak_activation_memory", 0),
            "not_torch": getattr(self, "non_torch_memory", 0),
            "kv": getattr(self, "available_kv_cache_memory_bytes", 0),
        }
        return {
            **{name: round(size / 2**20) for name, size in sizes.items()},
            "device": torch.cuda.get_device_properties(0).total_memory >> 20,
            "blocks": self.cache_config.num_gpu_blocks,
            "backend": torch.cuda.get_allocator_backend(),
            "pid": os.getpid(),
        }

    def plant(self, kind):
        """After ten steps, the first request names the first slot, or block, past the KV cache."""
        prepare, blocks, steps = self.model_runner.prepare_attn, self.cache_config.num_gpu_blocks, 0

        def prepare_and_spoil(batch):
            nonlocal steps
            tables, slots = prepare(batch)
            steps += 1
            if steps > 10 and kind == "slot":
                slots[0, 0] = blocks * self.cache_config.block_size
            if steps > 10 and kind == "block":
                tables[0][0, 0] = blocks
            return tables, slots

        self.model_runner.prepare_attn = prepare_and_spoil


class Client:
    """Sends the same requests in every run."""

    def __init__(self, llm):
        self.llm = llm
        self.chance = random.Random(0)

    def complete(self, prompts, settings):
        if os.environ["VLLM_ENABLE_V1_MULTIPROCESSING"] == "0":
            return self.llm.generate(prompts, settings, use_tqdm=False)
        # An engine in another process starts on the first request while the rest arrive. Its batches, and
        # so its tokens, would depend on timing. Level 0 only pauses the scheduler.
        self.llm.sleep(level=0)
        self.llm.enqueue(prompts, settings, use_tqdm=False)
        self.llm.wake_up(tags=["scheduling"])
        return self.llm.wait_for_completion(use_tqdm=False)

    def generate(self, prompt_lengths, output_lengths, prefix=(), temperature=0, **sampling):
        from vllm import SamplingParams

        prompts = [
            {"prompt_token_ids": [*prefix, *self.chance.choices(range(VOCABULARY), k=length)]}
            for length in prompt_lengths
        ]
        sampling.update(temperature=temperature, ignore_eos=True, detokenize=False)
        settings = [SamplingParams(max_tokens=length, **sampling) for length in output_lengths]
        return [list(request.outputs[0].token_ids) for request in self.complete(prompts, settings)]

    def greedy_tokens(self):
        rows = []
        # These give padded and exact graph sizes, chunked prefill, and more requests than seats.
        for batch in 1, 3, 8, 5, 20:
            prompt_lengths = [self.chance.choice([3, 7, 17, 60, 333]) for _ in range(batch)]
            rows += self.generate(prompt_lengths, [self.chance.randint(12, 40) for _ in range(batch)])
        for _ in range(2):  # The second turn finds the prefix in the cache.
            rows += self.generate([2, 9], [16, 16], prefix=range(100, 200))
        return rows

    def sampled_tokens(self):
        sampling = {"top_k": 50, "top_p": 0.9, "seed": 7, "repetition_penalty": 1.2, "logprobs": 3}
        return self.generate([5, 30, 11], [16] * 3, temperature=0.8, **sampling)

    def tokens_per_second(self):
        began = time.perf_counter()
        self.generate([4] * 8, [128] * 8)
        return round(8 * 128 / (time.perf_counter() - began))


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--eager", action="store_true", help="no compilation and no CUDA graphs")
    add("--attention", default="FLASH_ATTN", help="FLASH_ATTN or TRITON_ATTN")
    add("--layers", type=int, default=8)
    add("--utilization", type=float, default=0.15)
    add("--kv-mib", type=int, help="skip memory profiling, which other processes on the GPU would spoil")
    add("--plant", choices=["slot", "block"], help="feed a decode step an index past the KV cache")
    add("--timed", action="store_true", help="at the end, time a decode for each line of standard input")
    add("--engine", type=json.loads, default={}, help="more arguments for LLM(), as JSON")
    add("--sleep", action="store_true", help="sleep and wake once, with a pool that has its own allocator")
    add("--after", help="import at once, but wait for this file before using the GPU")
    return parser.parse_args()


def import_vllm():
    """Also imports what the engine would import later, so that this is done before --after's wait."""
    for name, value in DEFAULT_VARIABLES.items():
        os.environ.setdefault(name, value)
    from vllm import LLM, ModelRegistry  # noqa: F401
    from vllm.model_executor.models.qwen3 import Qwen3ForCausalLM

    for module in LATE_IMPORTS:
        importlib.import_module(module)
    # Otherwise a second Python imports it all again, to inspect the class.
    ModelRegistry.register_model("Qwen3ForCausalLM", Qwen3ForCausalLM)


def write_model(layers):
    """The folder's name is in the compile cache's key, so all runs use the same one."""
    folder = Path(tempfile.gettempdir(), f"tiny-qwen3-{layers}")
    folder.mkdir(exist_ok=True)
    draft = folder / str(os.getpid())
    draft.write_text(json.dumps({**MODEL, "num_hidden_layers": layers}))
    draft.replace(folder / "config.json")
    return str(folder)


def start_engine(options):
    from vllm import LLM

    arguments = {
        "model": write_model(options.layers),
        "load_format": "dummy",
        "skip_tokenizer_init": True,
        "seed": 0,
        "max_model_len": 1024,
        "max_num_seqs": 16,
        "max_num_batched_tokens": 512,
        "gpu_memory_utilization": options.utilization,
        "kv_cache_memory_bytes": options.kv_mib and options.kv_mib << 20,
        "enforce_eager": options.eager,
        "enable_sleep_mode": options.sleep,
        "attention_backend": options.attention,
        # A child process finds this module too: it inherits sys.path, whether it is forked or spawned.
        "worker_extension_cls": "serve.Probe",
        "compilation_config": {} if options.eager else {"cudagraph_capture_sizes": [1, 2, 4, 8, 16, 32]},
    }
    llm = LLM(**{**arguments, **options.engine})
    llm.collective_rpc("spread_weights")
    return llm


def checksum(rows):
    return hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:12]


def main():
    options = parse_options()
    faulthandler.register(signal.SIGTERM, chain=True)  # says where a time limit struck
    began = time.perf_counter()
    import_vllm()
    result = {"import_s": round(time.perf_counter() - began, 1)}
    while options.after and not os.path.exists(options.after):
        time.sleep(0.1)

    began = time.perf_counter()
    llm = start_engine(options)
    result.update(llm.collective_rpc("memory_figures")[0], start_s=round(time.perf_counter() - began, 1))
    result["engine_is_a_child"] = result.pop("pid") != os.getpid()
    print("STARTED", json.dumps(result), flush=True)
    if options.sleep:
        llm.sleep()
        llm.wake_up()
    if options.plant:
        llm.collective_rpc("plant", args=(options.plant,))

    client = Client(llm)
    rows = client.greedy_tokens()
    tokens = [token for row in rows for token in row]
    result.update(checksum=checksum(rows), tokens=len(tokens), distinct=len(set(tokens)))
    print("GREEDY", json.dumps(result), flush=True)
    result["sampled"] = checksum(client.sampled_tokens())
    print("RESULT", json.dumps(result), flush=True)
    if options.timed:
        # Cores differ in speed, so each run gets the same one. Threads that have started keep the others.
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        for _ in sys.stdin:
            print("RESULT", json.dumps({"tokens_per_s": client.tokens_per_second()}), flush=True)


if __name__ == "__main__":
    main()
