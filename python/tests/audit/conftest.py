from functools import partial

import pytest
import torch
from torch import nn
from torch.nn import functional

import lastbit


class SteppedGelu(nn.Module):
    def forward(self, x):
        return 0.5 * x * (1 + torch.tanh(0.7978845608028654 * (x + 0.044715 * x**3)))


class Block(nn.Module):
    def __init__(self, activation):
        super().__init__()
        self.norm, self.qkv = nn.LayerNorm(32), nn.Linear(32, 96)
        self.mlp = nn.Sequential(nn.Linear(32, 64), activation, nn.Linear(64, 32))

    def forward(self, x):
        q, k, v = self.qkv(self.norm(x)).unflatten(-1, (3, 2, 16)).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + mixed.transpose(1, 2).flatten(2)
        return x + self.mlp(x)


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(50, 32)
        self.blocks = nn.ModuleList([Block(nn.GELU()), Block(SteppedGelu())])
        self.head = nn.Linear(32, 50, bias=False)

    def forward(self, tokens):
        x = self.embedding(tokens)
        for block in self.blocks:
            x = block(x)
        return self.head(x)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture
def audit():
    return partial(lastbit.audit, progress=False)


@pytest.fixture
def model():
    return Decoder().eval()


@pytest.fixture
def tokens():
    return torch.randint(50, (2, 12))


@pytest.fixture
def x():
    return torch.randn(2, 8, 32)


@pytest.fixture
def not_passed():
    def listed(report):
        return [(c.module, c.op, c.verdict) for c in report.calls if c.verdict != "passed"]

    return listed
