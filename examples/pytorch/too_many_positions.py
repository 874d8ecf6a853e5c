# A made-up bug, with no public report.
# Finding: device-assert in aten::index_select, where the library looks up the embedding of position 32 of 32.
# Without cufence: "device-side assert triggered", from a later call inside generate().
# With the argument `correct`: the text ends in time.
import sys

import torch
from transformers import GPT2Config, GPT2LMHeadModel

config = GPT2Config(n_layer=2, n_embd=64, n_head=2, vocab_size=500, n_positions=32)
model = GPT2LMHeadModel(config).cuda().eval()
prompt = torch.ones(1, 30, device="cuda", dtype=torch.int64)
more = 2 if "correct" in sys.argv else 10
text = model.generate(prompt, min_new_tokens=more, max_new_tokens=more, do_sample=False)
print("tokens (should be 32):", text.shape[1])
