"""A file is checked against its own checksums, sizes and indices."""

import os
import zipfile

import numpy as np
import pytest
import torch

from syclops.files import FileError, load
from tests import writers
from tests.shared import same
from tests.test_compare_command import run
from tests.test_left_out import X


def rezipped(path, change=lambda name, content: content, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path) as before, zipfile.ZipFile(f"{path}.pt", "w", method) as after:
        for name in before.namelist():
            after.writestr(name, change(name, before.read(name)))
    return f"{path}.pt"


def test_a_torch_file_is_checked_against_its_zip(tmp_path):
    path = writers.write_torch(tmp_path, {"x": X})
    assert same(load(rezipped(path, method=zipfile.ZIP_DEFLATED))["x"], X)
    with pytest.raises(FileError, match="storage of 24 bytes has a record of 20"):
        load(rezipped(path, lambda name, content: content[:20] if "data/" in name else content))


@pytest.mark.parametrize("write", [writers.write_npz, writers.write_torch])
def test_a_flipped_bit_fails_the_checksum(tmp_path, write):
    path = write(tmp_path, {"x": X})
    path.write_bytes(path.read_bytes().replace(X.tobytes(), (X + 1).tobytes()))
    result = run(path, path)
    assert (result.exit_code, "checksum" in result.stderr) == (2, True)


def test_a_sparse_tensor_is_checked(tmp_path):
    for index in (1, 10**9):
        sparse = torch.sparse_coo_tensor([[index]], [2.0], (3,), check_invariants=False)
        torch.save(sparse, tmp_path / f"{index}.pt")
    assert load(tmp_path / "1.pt")["1"].tolist() == [0, 2, 0]
    with pytest.raises(FileError, match="index 1000000000"):
        dict(load(tmp_path / f"{10**9}.pt"))


@pytest.mark.parametrize(
    "write", [writers.write_npz, writers.write_safetensors, writers.write_torch]
)
def test_a_file_that_shrinks(tmp_path, write):
    path = write(tmp_path, {"x": np.ones(10**5)})
    tensors = load(path)
    early = tensors["x"]
    os.truncate(path, 300)
    assert early.sum() == 10**5
    with pytest.raises(FileError, match=r"shrank|changed"):
        tensors["x"]


@pytest.mark.parametrize("write", [writers.write_npz, writers.write_torch])
@pytest.mark.parametrize("parts", ["archive archive", "archive other", "other archive"])
def test_an_archive_must_fill_its_file(tmp_path, write, parts):
    path = write(tmp_path, {"x": X})
    content = {"archive": path.read_bytes(), "other": b"PK\3\4 more"}
    path.write_bytes(b"".join(content[part] for part in parts.split()))
    with pytest.raises(FileError, match="several zip archives"):
        load(path)
