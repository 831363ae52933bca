"""Small torch models with random weights, for the tests of ports."""

import copy

import torch
import transformers
from torch import nn

from ports.resnet import Block

SIZES = {
    "vocab_size": 99,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "initializer_range": 0.1,
    "pad_token_id": 0,
    "eos_token_id": 1,
    "bos_token_id": 1,
}


def randn(*shape, seed=1):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


def tokens(*shape):
    return torch.randint(2, 99, shape, generator=torch.Generator().manual_seed(1))


def language_model(family, attention="eager", **settings):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **SIZES | settings)
    return transformers.AutoModelForCausalLM.from_config(
        config, attn_implementation=attention
    ).eval()


def as_loaded(model, dtype):
    """As `from_pretrained` gives it: its buffers keep their dtype."""
    port = copy.deepcopy(model)
    for parameter in port.parameters():
        parameter.data = parameter.data.to(dtype)
    return port


def compiled(model, in_place, **options):
    if not in_place:
        return torch.compile(model, **options)
    model.compile(**options)
    return model


def under(context, model):
    """A copy whose `forward` runs in a context."""
    port = copy.deepcopy(model)

    def forward(*args, **kwargs):
        with context():
            return type(port).forward(port, *args, **kwargs)

    port.forward = forward
    return port


class Calling(nn.Module):
    """A module whose `forward` is a function of it and its inputs."""

    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, *inputs):
        return self.function(self, *inputs)


def linears(count=3, width=32):
    torch.manual_seed(0)
    return nn.Sequential(*(nn.Linear(width, width) for _ in range(count))).eval()


class Layer(nn.Module):
    """A layer of a transformer, with the norm before each half."""

    def __init__(self, width):
        super().__init__()
        self.norm, self.attention = nn.LayerNorm(width), Attention(width)
        self.second_norm = nn.LayerNorm(width)
        self.mlp = nn.Sequential(nn.Linear(width, 48), nn.GELU(), nn.Linear(48, width))

    def forward(self, x):
        x = x + self.attention(self.norm(x))[0]
        return x + self.mlp(self.second_norm(x))


class Attention(nn.Module):
    scale = 0.3

    def __init__(self, width):
        super().__init__()
        self.q, self.k, self.v, self.out = (nn.Linear(width, width) for _ in range(4))

    def forward(self, x):
        shares = (self.q(x) @ self.k(x).transpose(1, 2) * self.scale).softmax(-1)
        return self.out(shares @ self.v(x)), shares


class Encoder(nn.Module):
    def __init__(self, depth=2, width=32):
        super().__init__()
        torch.manual_seed(0)
        self.embedding = nn.Embedding(99, width)
        self.layers = nn.ModuleList(Layer(width) for _ in range(depth))
        self.head = nn.Linear(width, 20)
        with torch.no_grad():
            for name, parameter in self.named_parameters():
                parameter += 0.2 * torch.randn_like(parameter) * ("norm" in name)
        self.eval()

    def forward(self, ids):
        x = self.embedding(ids)
        for layer in self.layers:
            x = layer(x)
        return self.head(x)


def small_resnet():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Conv2d(3, 16, 3), Block(16, 16), Block(16, 32))
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            nn.init.normal_(module.running_mean, std=0.2)
            nn.init.normal_(module.bias, std=0.5)
            nn.init.uniform_(module.running_var, 0.2, 2)
    return model.eval()
