"""A PNG's transparency is never lost. The files are built here: Pillow cannot write them all."""

import struct
import zlib

import numpy as np
import pytest

from syclops.files import load
from tests.test_compare_command import run

GREY, RGB, PALETTE, RGBA = 0, 2, 3, 6
REPLACE, BLEND = 0, 1


def chunk(kind, content):
    checksum = zlib.crc32(kind + content)
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", checksum)


def one_row(samples, bits=8):
    digits = "".join(f"{sample:0{bits}b}" for sample in samples)
    return zlib.compress(b"\0" + np.packbits([int(digit) for digit in digits]).tobytes())


def png(path, width, bits, kind, chunks):
    header = chunk(b"IHDR", struct.pack(">2I5B", width, 1, bits, kind, 0, 0, 0))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + header + b"".join(chunks) + chunk(b"IEND", b""))
    return path


def greys(path, bits, transparent=None):
    key = [] if transparent is None else [chunk(b"tRNS", struct.pack(">H", transparent))]
    return png(path, 2, bits, GREY, [*key, chunk(b"IDAT", one_row([0, 1], bits))])


def animation(path, kind, first, second, blend, palette=()):
    def control(number):
        return chunk(b"fcTL", struct.pack(">5I2H2B", number, 1, 1, 0, 0, 1, 10, 0, blend))

    chunks = [*palette, chunk(b"acTL", struct.pack(">2I", 2, 0))]
    chunks += [control(0), chunk(b"IDAT", one_row(first))]
    chunks += [control(1), chunk(b"fdAT", struct.pack(">I", 2) + one_row(second))]
    return png(path, 1, 8, kind, chunks)


@pytest.mark.parametrize(("bits", "grey"), [(1, 255), (2, 85), (4, 17), (8, 1)])
def test_the_transparent_grey_becomes_alpha(tmp_path, bits, grey):
    assert load(greys(tmp_path / "x.png", bits, 0))["x"].tolist() == [[[0, 0], [grey, 255]]]
    assert load(greys(tmp_path / "y.png", bits, 1))["y"].tolist() == [[[0, 255], [grey, 0]]]


def test_the_transparent_grey_of_16_bits_is_compared(tmp_path):
    zero, one, opaque = (greys(tmp_path / f"{key}.png", 16, key) for key in (0, 1, None))
    assert "FAIL  colours" in run(zero, one).stdout
    assert "FAIL  colours" in run(zero, opaque).stdout
    assert run(zero, greys(tmp_path / "again.png", 16, 0)).exit_code == 0
    np.save(tmp_path / "x.npy", np.uint16([[0, 1]]))
    assert run(zero, tmp_path / "x.npy").exit_code == 0


def test_frames_that_hide_the_one_before_are_read(tmp_path):
    replaced = animation(tmp_path / "x.png", RGBA, [9, 0, 0, 255], [0, 7, 0, 128], REPLACE)
    assert load(replaced)["x"].tolist() == [[[[9, 0, 0, 255]]], [[[0, 7, 0, 128]]]]
    opaque = animation(tmp_path / "y.png", RGB, [9, 0, 0], [0, 7, 0], BLEND)
    assert load(opaque)["y"].tolist() == [[[[9, 0, 0]]], [[[0, 7, 0]]]]


def test_blended_frames_are_refused(tmp_path):
    palette = chunk(b"PLTE", bytes(range(9))), chunk(b"tRNS", bytes([255, 0, 128]))
    for path in (
        animation(tmp_path / "x.png", RGBA, [9, 0, 0, 255], [0, 7, 0, 128], BLEND),
        animation(tmp_path / "y.png", PALETTE, [0], [2], BLEND, palette),
    ):
        done = run(path, path)
        assert (done.exit_code, "blended" in done.stdout + done.stderr) == (2, True)
