"""Ports in NumPy, which save what each layer gave. A faulty layer's output is a tenth too large."""

import math

import numpy as np

erf = np.vectorize(math.erf, otypes=["float32"])


class Layers:
    """It runs one sequence, and so its arrays have no axis for the batch."""

    def __init__(self, model, faulty):
        self.weights = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
        self.faulty = faulty
        self.outputs = {}

    def keep(self, name, x):
        self.outputs[name] = x * np.float32(1.1) if name == self.faulty else x
        return self.outputs[name]

    def embedding(self, name, ids):
        return self.keep(name, self.weights[f"{name}.weight"][ids])

    def linear(self, name, x):
        return self.keep(name, x @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"])

    def norm(self, name, x, eps):
        normal = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + eps)
        return self.keep(
            name, normal * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]
        )

    def gelu(self, name, x):
        return self.keep(name, x * (1 + erf(x * math.sqrt(0.5))) / 2)


def attend(q, k, v, heads, scale):
    q, k, v = (x.reshape(len(x), heads, -1).swapaxes(0, 1) for x in (q, k, v))
    scores = q @ k.swapaxes(1, 2) * scale
    shares = np.exp(scores - scores.max(-1, keepdims=True))
    mixed = shares / shares.sum(-1, keepdims=True) @ v
    return mixed.swapaxes(0, 1).reshape(mixed.shape[1], -1)


def run_encoder(model, ids, faulty=None):
    """The toy encoder of the tests."""
    run = Layers(model, faulty)
    x = run.embedding("embedding", ids[0].numpy())
    for layer in (f"layers.{number}" for number in range(len(model.layers))):
        normal = run.norm(f"{layer}.norm", x, 1e-5)
        q, k, v = (run.linear(f"{layer}.attention.{part}", normal) for part in "qkv")
        mixed = run.linear(f"{layer}.attention.out", attend(q, k, v, 1, 0.3))
        x = x + run.keep(f"{layer}.attention", mixed)
        hidden = run.linear(f"{layer}.mlp.0", run.norm(f"{layer}.second_norm", x, 1e-5))
        hidden = run.linear(f"{layer}.mlp.2", run.gelu(f"{layer}.mlp.1", hidden))
        x = run.keep(layer, x + run.keep(f"{layer}.mlp", hidden))
    run.linear("head", x)
    return run.outputs


def run_distilbert(model, ids, faulty=None):
    run = Layers(model, faulty)
    x = run.embedding("embeddings.word_embeddings", ids[0].numpy())
    x = x + run.embedding("embeddings.position_embeddings", np.arange(len(x)))
    x = run.norm("embeddings.LayerNorm", x, 1e-12)
    for layer in (f"transformer.layer.{number}" for number in range(model.config.n_layers)):
        q, k, v = (run.linear(f"{layer}.attention.{part}_lin", x) for part in "qkv")
        mixed = run.linear(f"{layer}.attention.out_lin", attend(q, k, v, 12, 1 / 8))
        x = run.norm(f"{layer}.sa_layer_norm", x + mixed, 1e-12)
        hidden = run.gelu(f"{layer}.ffn.activation", run.linear(f"{layer}.ffn.lin1", x))
        x = run.norm(
            f"{layer}.output_layer_norm", x + run.linear(f"{layer}.ffn.lin2", hidden), 1e-12
        )
    return run.outputs | {"output": x}
