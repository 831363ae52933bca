"""A damaged file gives arrays or a FileError. A fault of ours gives neither."""

import json
import pickle

import pytest

from syclops.files import FileError, load
from syclops.files.formats import gguf_header, numpy_files, torch_storages
from syclops.files.io import sources, tensors
from tests import damage, writers
from tests.test_compare_command import run


@pytest.mark.parametrize("kind", damage.SAMPLES)
@pytest.mark.filterwarnings("ignore:.*(quantize|[Ss]parse)")
def test_damage_gives_arrays_or_a_file_error(tmp_path, kind):
    """Any other exception ends the test."""
    outcomes = damage.read_damaged_copies(kind, tmp_path, turns=150, seed=0)
    assert outcomes["refused"] >= 15


PLACES_OF_OUR_CODE = {
    "listing": ("npy", numpy_files, "check_size"),
    "a member of an archive": ("npz", numpy_files, "check_size"),
    "opening": ("npy", tensors, "byte_span"),
    "reading": ("npy", tensors.Strided, "_view"),
    "a callback of zipfile": ("npz", sources.Stream, "seek"),
    "a callback of pickle": ("torch", torch_storages, "name_of"),
    "a callback of gguf": ("gguf", gguf_header, "_check_count"),
    "a callback of Pillow": ("png", sources.Stream, "readinto"),
}


@pytest.mark.parametrize("error", [NameError, KeyError, TypeError, ValueError])
@pytest.mark.parametrize("place", PLACES_OF_OUR_CODE)
@pytest.mark.filterwarnings("ignore:.*(quantize|[Ss]parse)")
def test_a_fault_of_ours_is_not_blamed_on_the_file(tmp_path, monkeypatch, place, error):
    kind, owner, name = PLACES_OF_OUR_CODE[place]
    path = damage.SAMPLES[kind](tmp_path)
    our_module = {"__name__": "syclops.files.planted", "error": error}
    exec("def faulty(*arguments):\n    raise error('planted')", our_module)
    monkeypatch.setattr(owner, name, our_module["faulty"])
    for file_or_folder in (path, tmp_path):
        with pytest.raises(error, match="planted") as caught:
            dict(load(file_or_folder))
        assert not isinstance(caught.value, FileError)
    done = run(path, path)
    assert (done.exit_code, "planted" in done.stderr, path.name in done.stderr) == (2, True, False)


HOSTILE_PICKLES = {
    "a key nested too deeply to hash": (b"}K\1" + b"\x85" * 30_000 + b"K\1s", "1 tensors"),
    "a key that unfolds to 2**60 items": (b"}K\1" + b"2\x86" * 60 + b"K\1s", "1 tensors"),
    "a memo of 2**24 entries": (b"K\1r\xff\xff\xff\0", "1 tensors"),
    "a claim of a gigabyte of bytearray": (b"\x96" + (2**30).to_bytes(8, "little"), "truncated"),
}


def test_a_hostile_pickle_costs_little(tmp_path, python):
    paths = []
    for number, (body, _) in enumerate(HOSTILE_PICKLES.values()):
        (tmp_path / str(number)).mkdir()
        sound = writers.write_torch(tmp_path / str(number), {})
        paths.append(damage.with_pickle(sound, pickle.PROTO + b"\5" + body + pickle.STOP))
    done = python("tests/hostile_pickles.py", *paths)
    assert done.returncode == 0, done.stderr
    costs = json.loads(done.stdout)
    for (name, (_, wanted)), (outcome, peak) in zip(HOSTILE_PICKLES.items(), costs, strict=True):
        assert wanted in outcome, name
        assert peak < 16 << 20, name
