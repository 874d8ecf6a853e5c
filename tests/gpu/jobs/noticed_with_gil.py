"""A compiled kernel fails an assertion, and one of Inductor's own launches, with the GIL, meets the error."""

import threading
import time

import torch


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first = torch.nn.Embedding(100, 64)
        self.second = torch.nn.Embedding(100, 64)

    def forward(self, words, places):
        early = self.first(words)
        return self.second(places), early


def keep_busy():
    while True:
        sum(range(1000))


model = Model().cuda().requires_grad_(False)
compiled = torch.compile(model)
words, places = torch.zeros(2, 32, device="cuda", dtype=torch.int64).unbind()
words, places = words.clone(), places.clone()
compiled(words, places)
threading.Thread(target=keep_busy, daemon=True).start()
places.fill_(100)
while True:
    compiled(words, places)
    time.sleep(0.002)
