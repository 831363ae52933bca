"""Save a model's outputs twice, as a reference and as a port with two faults, into a folder."""

import sys
from pathlib import Path

import numpy as np
import safetensors.numpy

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
random = np.random.default_rng(0)

reference = {
    "embeddings": random.standard_normal((128, 256), "float32"),
    "hidden": random.standard_normal((128, 512), "float32"),
    "logits": random.standard_normal((128, 1000), "float32"),
    "token_ids": np.arange(127_873, 128_001),
}
safetensors.numpy.save_file(reference, folder / "reference.safetensors")

ported = {name: tensor.copy() for name, tensor in reference.items()}
for name in ("hidden", "logits"):
    ported[name] += random.normal(0, 2e-7, ported[name].shape)  # rounding noise, which passes
ported["logits"][96:, 992:] *= 1.01  # a fault in the last tile
ported["token_ids"][-1] += 1
np.savez(folder / "ported.npz", **ported)
