"""Bytes are not believed to have a dtype that their values speak against."""

import numpy as np
import pytest

from syclops.files import FileError, load
from tests.shared import same
from tests.test_compare_command import run


@pytest.mark.parametrize("name", ["x.bin", "x.dat", "x.out"])
def test_text_is_never_a_raw_dump(tmp_path, name):
    for side, values in (("a", np.arange(8.0)), ("b", np.arange(8.0) + 1)):
        np.savetxt(tmp_path / f"{side}{name}", values, header="values")
    result = run(tmp_path / f"a{name}", tmp_path / f"b{name}", "--dtype", "float64")
    assert result.exit_code == 1
    np.full(64, 0.7, "f4").tofile(tmp_path / name)  # every byte is printable
    assert same(load(tmp_path / name, dtype="float32")["x"], np.full(64, 0.7, "f4"))


@pytest.mark.parametrize(("stored", "read_as"), [("<f2", "<f4"), ("<f4", "<f8"), (">f2", ">f4")])
def test_a_raw_dump_is_not_read_at_twice_its_width(tmp_path, stored, read_as):
    values = np.random.default_rng(0).standard_normal(1000).astype(stored)
    values.tofile(tmp_path / "expected.bin")
    values[1 if ">" in stored else 0] = 0  # the last digits of the first wider value
    values.tofile(tmp_path / "actual.bin")
    done = run(tmp_path / "actual.bin", tmp_path / "expected.bin", "--dtype", read_as, "--rtol=.01")
    assert done.exit_code == 2
    assert "looks like two floats" in done.output


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_patterned_values_are_not_taken_for_narrower_floats(tmp_path, dtype):
    counts, noise = np.arange(1, 5000), np.random.default_rng(0).standard_normal(5000)
    fractions = [counts / divisor for divisor in (1, 3, 5, 6, 7, 10, 100, 255, 1000)]
    for values in [*fractions, noise, noise.astype("f2"), noise.astype("f4"), 1 + noise / 1e4]:
        values.astype(dtype).tofile(tmp_path / "x.bin")
        assert same(load(tmp_path / "x.bin", dtype=dtype)["x"], values.astype(dtype))


@pytest.mark.parametrize("place", [np.s_[:2], np.s_[-2:], np.s_[1::6]])
def test_integers_among_the_floats_of_a_raw_dump(tmp_path, place):
    values = np.exp(np.random.default_rng(0).uniform(-10, 0, 60_000)).astype("float32")
    values.view("int32")[place] = 32
    values.tofile(tmp_path / "x.bin")
    with pytest.raises(FileError, match="seems to hold integers"):
        load(tmp_path / "x.bin", dtype="float32")["x"]
    underflowing = np.exp(np.linspace(-110, 0, 500)).astype("float32")
    underflowing.tofile(tmp_path / "x.bin")
    assert same(load(tmp_path / "x.bin", dtype="float32")["x"], underflowing)


@pytest.mark.parametrize(
    ("name", "bits"), [("bfloat16", "u2"), ("bfloat16", "i2"), ("float8_e4m3fn", "u1")]
)
def test_floats_that_were_saved_as_their_bits(tmp_path, name, bits):
    values = np.float32([1.5, -2, 96]).astype(name)
    np.save(path := tmp_path / "x.npy", values.view(bits))
    assert same(load(path, dtype=name)["x"], values)
    assert same(load(path, dtype="float32")["x"], values.view(bits))
    np.save(path, np.array([0, 1, 1], bits))
    with pytest.raises(FileError, match="would be tiny"):
        load(path, dtype=name)["x"]


def test_token_ids_are_not_taken_for_the_bits_of_bfloat16(tmp_path):
    np.save(path := tmp_path / "x.npy", np.uint16([15496, 11, 616, 1438, 318, 50256]))
    with pytest.raises(FileError, match="would be tiny"):
        load(path, dtype="bfloat16")["x"]
    masked = np.float32([1.5, -0.0, 0, -3e38, 1e-20]).astype("bfloat16")
    np.save(path, masked.view("u2"))
    assert same(load(path, dtype="bfloat16")["x"], masked)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_ids_in_a_dump_of_16_bit_floats(tmp_path, dtype):
    np.int32([464, 2493, 50256]).tofile(path := tmp_path / "x.bin")
    with pytest.raises(FileError, match="seems to hold integers"):
        load(path, dtype=dtype)["x"]
    upsampled = np.float32([1, 0, -2, 0]).astype(dtype)
    upsampled.tofile(path)
    assert same(load(path, dtype=dtype)["x"], upsampled)


@pytest.mark.parametrize("bits", ["uint16", "int16"])
def test_the_bits_of_floats_are_not_given_a_tolerance_unasked(tmp_path, bits):
    values = np.random.default_rng(0).standard_normal(2000)

    def status(actual, expected, *options):
        np.save(tmp_path / "a.npy", actual)
        np.save(tmp_path / "e.npy", expected)
        return run(tmp_path / "a.npy", tmp_path / "e.npy", "--rtol", "0.01", *options).exit_code

    wrong, right = ((values * factor).astype("bfloat16").view(bits) for factor in (1.5, 1))
    assert (status(wrong, right), status(right, right)) == (2, 0)
    assert status(wrong, right, "--dtype", "bfloat16") == 1
    assert status(wrong, right, "--dtype", bits) == 0
    samples = (values * 3000).astype("int16").view(bits)
    assert status(samples ^ 1, samples, "--atol", "1") == 0


@pytest.mark.parametrize("suffix", [".bin", ".npy"])
def test_a_limit_on_rows_needs_their_length(tmp_path, suffix):
    rows = np.random.default_rng(0).standard_normal((64, 96), "float32")
    paths = [tmp_path / f"{name}{suffix}" for name in "ae"]
    for path, values in zip(paths, (rows * (np.arange(64) > 0)[:, None], rows)):
        values.tofile(path) if suffix == ".bin" else np.save(path, values.ravel())
    options = *paths, "--dtype", "float32", "--limit", "min_row_cosine=0.98"
    shaped = run(*options, "--shape=-1,96")
    assert (shaped.exit_code, "64x96" in shaped.output) == (1, True)
    assert run(*options, "--shape=-1").exit_code == 0
    if suffix == ".bin":
        shapeless = run(*options)
        assert (shapeless.exit_code, "without a shape" in shapeless.output) == (1, True)
