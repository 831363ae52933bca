"""Seeded damage to a file of each format: a verdict or a one-line error, and never a crash."""

import os

import numpy as np
import onnx
import pytest
from PIL import Image

from syclops.selfcheck.samples import ordinary
from tests import writers
from tests.test_compare_command import run

X = ordinary("float32", (4, 32))
TENSORS = {"a.weight": X}
SAVERS = {
    "gguf": lambda path: writers.save_gguf(path, TENSORS, "Q8_0"),
    "onnx": lambda path: writers.save_onnx(path, TENSORS),
    "pb": lambda path: onnx.save_tensor(onnx.numpy_helper.from_array(X), path),
    "csv": lambda path: np.savetxt(path, X, delimiter=","),
    "npy": lambda path: np.save(path, X),
    **dict.fromkeys(
        ("png", "jpg", "bmp", "tif"), lambda path: Image.fromarray(X.view("u1")).save(path)
    ),
}


@pytest.mark.parametrize("kind", [*SAVERS, *writers.WRITERS])
def test_mutations(tmp_path, capfd, kind):
    if kind in SAVERS:
        SAVERS[kind](path := tmp_path / f"x.{kind}")
    elif (path := kind(tmp_path, TENSORS)).is_dir():
        path = max(path.iterdir(), key=lambda file: file.stat().st_size)
    content, broken = np.fromfile(path, np.uint8), path.with_name(f"broken{path.suffix}")
    random = np.random.default_rng(int(os.environ.get("SOAK_SEED", "0")))
    for turn in range(150):
        damaged = content[: random.integers(content.size)] if turn % 5 == 0 else content.copy()
        if turn % 5:
            places = random.integers(min(content.size, 300) if turn % 2 else content.size, size=2)
            damaged[places] = random.choice([0, 1, 127, 128, 255, random.integers(256)])
        damaged.tofile(broken)
        done = run(broken, path)
        assert isinstance(done.exception, SystemExit | None), (turn, done.exception)
        assert (done.exit_code == 2) == (str(tmp_path) in done.stderr), (turn, done.stderr)
        assert not capfd.readouterr().err, turn
