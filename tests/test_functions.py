"""Activations, softmax and the norms."""

import math
import re
import runpy
from pathlib import Path

import ml_dtypes
import mpmath
import numpy as np
import pytest

import host_ref
import syclops
from soak.sweep import IN_FLOAT64, call, wrong_and_hard
from syclops.checking.inputs.samples import edge_values, finite_bits, mask, ordinary

ROOT = Path(__file__).parent.parent
SOFTMAXES, NORMS = ("softmax", "log_softmax", "logsumexp"), ("layer_norm", "rms_norm")


def agree(name, x, **options):
    got, wanted = (call(library, name, x, **options) for library in (syclops, host_ref))
    bits = f"u{got.itemsize}"
    assert (got.dtype, x[got.view(bits) != wanted.view(bits)].tolist()) == (wanted.dtype, [])


def test_the_reference_by_hand():
    tiny = np.uint32([1, 3]).view("f4")
    assert host_ref.exp(np.float64(1)) == math.e
    assert host_ref.gelu(tiny).view("u4").tolist() == [1, 2]  # a hair above each tie
    assert host_ref.silu(-tiny).view("u4").tolist() == [2**31, 2**31 + 1]
    assert host_ref.hardswish(np.float32([-4, 1.5, 4])).tolist() == [0, 1.125, 4]
    assert host_ref.softmax([7.0, 7.0, -math.inf]).tolist() == [0.5, 0.5, 0]
    assert host_ref.log_softmax(np.float16([2048, -1])).tolist() == [0, -2050]
    assert host_ref.logsumexp([0.0, 0.0]) == math.log(2)
    assert host_ref.layer_norm([1.0, 3.0], [2, 2], [1, 1], eps=3).tolist() == [0, 2]
    assert host_ref.rms_norm([1.0, -7.0], eps=0).tolist() == [0.2, -1.4]


def test_the_constants():
    text = (ROOT / "syclops/functions/constants.cl").read_text()
    words = "".join(re.findall(r"0x(\w{16})UL", text))
    with mpmath.workprec(2000):
        pi, root = +mpmath.pi, mpmath.sqrt
        values = [(+mpmath.ln2, 192), (pi / 4, 192), (root(0.5), 192), (1 / root(pi), 192)]
        values += [(1 / (2 * pi), 21 * 64)]
        assert words == "".join(f"{int(v * 2**bits):0{bits // 4}x}" for v, bits in values)


def test_the_quotient_that_is_fitted_to_the_normal_tail():
    text = (ROOT / "syclops/functions/quick.cl").read_text()
    body = text[text.index("quick_gelu") :].partition("Power p")[0]
    top, bottom = ([*map(float, re.findall(r"\d\.[\de-]+", part))] for part in body.split("top"))
    with mpmath.workprec(100):
        for t in mpmath.linspace(0, 4, 1001):
            t *= t
            tail = mpmath.polyval(top, t) / mpmath.polyval(bottom, t) * mpmath.exp(-t * t / 2)
            assert abs(tail / mpmath.ncdf(-t) - 1) < 2**-45.5


@pytest.mark.parametrize("name", IN_FLOAT64)
def test_every_16_and_8_bit_input(name):
    for narrow in ("float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"):
        dtype = np.dtype(getattr(ml_dtypes, narrow, narrow))
        x = np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype)
        assert not wrong_and_hard(name, x, narrow if dtype.itemsize == 2 else "float32")[0].size


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float8_e5m2", "int8", "bool"])
def test_a_table_gives_what_the_kernel_does(device, launches, dtype):
    dtype = np.dtype(getattr(ml_dtypes, dtype, dtype))
    x = np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype)
    for result in ("float16", "float32"):
        wanted = np.tile(syclops.sigmoid(x, dtype=result), 3)[::-1]
        assert "map lookup" not in launches
        assert syclops.sigmoid(np.tile(x, 3)[::-1], dtype=result).tobytes() == wanted.tobytes()
        launches.remove("map lookup")


def test_a_table_of_swapped_bytes():
    x = np.tile(ordinary("float16", 100), 1400)
    assert syclops.exp(x.astype(">f2")).tobytes() == syclops.exp(x).tobytes()


# Without float64, these results have no formula, and all come from the wide evaluator.
@pytest.mark.parametrize("simulation", ["", "gpu-no-fp64"])
@pytest.mark.parametrize("name", IN_FLOAT64)
def test_float64(name, simulation, monkeypatch):
    monkeypatch.setenv("SYCLOPS_SIMULATE", simulation)
    scales = 2.0 ** np.arange(-90, 12).repeat(2)
    around = np.float64([-64, -38.4, -6, -3, 3, 8, 10, 64, 709.78, -745.1, 1, np.pi, np.pi / 2])
    nearest_a_half_turn = [6381956970095103 * 2.0**797]
    for x in (edge_values("f8"), finite_bits("f8", 60), ordinary("f8", scales.size) * scales):
        agree(name, x)
    agree(name, np.concatenate([around, np.nextafter(around, 0), nearest_a_half_turn]))


@pytest.mark.parametrize("name", IN_FLOAT64)
def test_special_values_and_the_inputs_nearest_a_tie(device, name):
    lines = (ROOT / "tests/near_ties.txt").read_text().splitlines()
    [words] = [line.split()[1:] for line in lines if line.startswith(f"{name} ")]
    hard = np.uint32([int(word, 16) for word in words]).view("f4")
    agree(name, np.concatenate([edge_values("f4"), hard, finite_bits("f4", 50)]))


@pytest.mark.parametrize("name", ["sqrt", "rsqrt", "log"])
def test_just_beside_one(device, name):
    agree(name, (np.float32(1).view("i4") + np.arange(-40, 40, dtype="i4")).view("f4"))


def test_dtypes_and_out(check):
    ties = np.float64([1, -1, 3, -3]) * (1 + 2.0**-24) * 2.0**-70
    for name in ("sin", "tanh", "silu"):
        check(name, np.append(ties, [5e-324, -1e300]), dtype="float32")
    check("sqrt", np.uint64([2**64 - 1, 4, (2**24 + 1) ** 2]), dtype="float32")
    check("exp", np.float32([6.2]), dtype="float8_e4m3fn", raises=OverflowError)
    check("exp", np.float32([0]), dtype="int32", raises=TypeError)
    x = np.float32([4, 9])
    assert syclops.sqrt(x, out=x) is x
    assert x.tolist() == [2, 3]


def awkward_rows(dtype):
    x, top = ordinary(dtype, (9, 37)), np.finfo(dtype).max
    x[1, 5], x[2], x[3, 20] = 40, 0.1, 1000
    x[4] *= top / 8
    x[5] *= np.finfo(dtype).tiny
    x[6] += 1e6
    x[7] = finite_bits(dtype, 37)
    x[8] = np.rint(x[8])
    return x


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", SOFTMAXES)
def test_softmax(check, name, dtype):
    x, inf = awkward_rows(dtype), np.inf
    check(name, x)
    check(name, x[:, :1])
    check(name, np.stack([x[5, :24] * 0, -(2.0 ** -np.arange(90, 210, 5))], 1).astype(dtype))
    check(name, x[:, :0])
    check(name, x[:, :5], 0)
    special = [
        [-inf, -inf],
        [-inf, 1],
        [inf, 1],
        [inf, inf],
        [np.nan, -inf],
        [-0.0, 0],
        [0, 2**-22],
    ]
    check(name, np.array(special, dtype))
    if dtype == "float32":
        check(name, x, where=mask(x.shape) & (np.arange(9) != 2)[:, None])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_norms(check, dtype):
    x = awkward_rows(dtype)
    weight, bias = ordinary(dtype, (2, 37), 1)
    weight[:4], bias[3:6] = [0, -0.0, np.inf, 0], [-0.0, np.inf, np.nan]
    special = np.array([[np.inf, -1], [np.nan, 1], [0, -0.0], [1e30, -1e30], [1e30, 1e-30]], dtype)
    for eps in (1e-5, 0):
        check("layer_norm", x, weight, bias, eps=eps)
        check("rms_norm", x, weight, eps=eps)
        check("rms_norm", special, weight[8:10], eps=eps)
        # Each of two elements is a hair from 1 or -1, so its bias makes a tie or cancels it.
        for given in ([1, 1], np.finfo(dtype).eps * np.array([1.5, -0.25])):
            check("layer_norm", special, np.ones(2, dtype), np.array(given, dtype), eps=eps)
    check("layer_norm", x[:, :5], weight[10:19], bias[10:19], axis=0)
    check("layer_norm", x, weight[:5], raises=ValueError)
    check("rms_norm", x, eps=-1, raises=ValueError)


@pytest.mark.parametrize("name", SOFTMAXES + NORMS)
def test_a_row_of_a_million(name):
    values, repeats = ordinary("float32", 50) * 4, 20_000
    got = getattr(syclops, name)(np.tile(values, repeats))
    wanted = getattr(host_ref, name)(values, dtype="float64")
    # Repeating a row leaves its moments, and multiplies its total.
    shift = {"log_softmax": -math.log(repeats), "logsumexp": math.log(repeats)}.get(name, 0)
    wanted = (wanted / (repeats if name == "softmax" else 1) + shift).astype("f4")
    assert (np.reshape(got, (-1, np.size(wanted))) == wanted).all()


def test_a_transformer_block_has_one_set_of_bits(device):
    example = runpy.run_path(ROOT / "examples/transformer_block.py")
    w, block = example["weights"](), example["block"]
    batch = block(w["tokens"], w)
    assert block(w["tokens"][:3], w, first=2).tobytes() == batch[2].tobytes()
    block.__globals__["syclops"] = host_ref
    assert block(w["tokens"], w).tobytes() == batch.tobytes()
