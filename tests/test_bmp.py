"""Each kind of BMP gives its pixels. The files are built here: Pillow's vary with its release."""

import struct

import numpy as np
import PIL
import pytest

from syclops.files import load
from tests.test_compare_command import run
from tests.test_images import RGBA, saved
from tests.test_png import refusal

RLE8, RLE4, MASKS = 1, 2, 3
READS_RUNS = int(PIL.__version__.partition(".")[0]) >= 13


def bmp(path, width, height, bits, pixels, greys=(), compression=0, masks=()):
    size = 56 if len(masks) == 4 else 40  # only a longer header has a mask for alpha
    fields = size, width, height, 1, bits, compression, len(pixels), 0, 0, len(greys), 0
    header = struct.pack(f"<IiiHH6I{len(masks)}I", *fields, *masks)
    return written(path, header + b"".join(bytes([grey] * 3 + [0]) for grey in greys), pixels)


def written(path, header, pixels):
    offset = 14 + len(header)
    start = struct.pack("<2s3I", b"BM", offset + len(pixels), 0, offset)
    path.write_bytes(start + header + pixels)
    return path


def with_alpha(alpha):
    return np.dstack([RGBA[..., :3], np.full((5, 6), alpha, "u1")])


def bmp_of_32_bits(path, picture, **options):
    return bmp(path, 6, 5, 32, picture[::-1, :, [2, 1, 0, 3]].tobytes(), **options)


@pytest.mark.parametrize(("first", "second", "status"), [(0, 255, 1), (7, 9, 1), (255, 255, 0)])
def test_a_fourth_byte_is_alpha_or_padding(tmp_path, first, second, status):
    path = bmp_of_32_bits(tmp_path / "a.bmp", with_alpha(first))
    assert run(path, bmp_of_32_bits(tmp_path / "b.bmp", with_alpha(second))).exit_code == status
    assert run(path, saved(tmp_path / "x.png", with_alpha(first))).exit_code == 0
    is_padding = first in (0, 255)
    assert run(path, saved(tmp_path / "x.png", RGBA[..., :3])).exit_code == (not is_padding)


@pytest.mark.parametrize("alpha", [0, 7, 255])
def test_alpha_that_the_header_declares_is_never_padding(tmp_path, alpha):
    masks = 0xFF0000, 0xFF00, 0xFF, 0xFF000000
    path = bmp_of_32_bits(tmp_path / "x.bmp", with_alpha(alpha), compression=MASKS, masks=masks)
    assert run(path, saved(tmp_path / "x.png", with_alpha(alpha))).exit_code == 0
    assert run(path, saved(tmp_path / "x.png", RGBA[..., :3])).exit_code == 1


def test_five_six_and_five_bits(tmp_path):
    pixels, masks = struct.pack("<2H", 0xF800, 0x7E0), (0xF800, 0x7E0, 0x1F)
    path = bmp(tmp_path / "x.bmp", 2, 1, 16, pixels, compression=MASKS, masks=masks)
    assert load(path)["x"].tolist() == [[[255, 0, 0], [0, 255, 0]]]


@pytest.mark.parametrize(
    ("bits", "greys", "rows", "expected"),
    [
        (1, (0, 255), "60000000 a0000000", [[0, 255, 255], [255, 0, 255]]),
        (4, (0, 255), "01100000 10100000", [[0, 255, 255], [255, 0, 255]]),
        (8, (0, 255), "00010100 01000100", [[0, 255, 255], [255, 0, 255]]),
        (8, (0, 255), "00010100 010001", [[0, 255, 255], [255, 0, 255]]),
        (4, range(16), "12300000 f0e00000", [[1, 2, 3], [15, 0, 14]]),
        (8, range(256), "01020300 ff00fe00", [[1, 2, 3], [255, 0, 254]]),
    ],
)
def test_a_palette_of_plain_greys(tmp_path, bits, greys, rows, expected):
    pixels = bytes.fromhex(rows)
    top_down = bmp(tmp_path / "x.bmp", 3, -2, bits, pixels, greys)
    assert load(top_down)["x"].tolist() == expected
    bottom_up = bmp(tmp_path / "y.bmp", 3, 2, bits, pixels, greys)
    assert load(bottom_up)["y"].tolist() == expected[::-1]


def test_the_short_header_of_os2(tmp_path):
    palette = bytes(grey for grey in range(16) for _ in "BGR")
    header = struct.pack("<I4H", 12, 3, 1, 1, 4) + palette
    path = written(tmp_path / "x.bmp", header, bytes.fromhex("12300000"))
    assert load(path)["x"].tolist() == [[1, 2, 3]]


def test_masks_that_differ_in_their_last_pixel_fail(tmp_path):
    paths = [
        bmp(tmp_path / f"{last}.bmp", 16, 1, 8, bytes([0] * 15 + [last]), (0, 255))
        for last in (0, 1)
    ]
    assert run(*paths).exit_code == 1


def test_a_mask_that_is_cut_short_is_refused(tmp_path):
    path = bmp(tmp_path / "x.bmp", 16, 1, 8, bytes(15), (0, 255))
    assert "truncated" in refusal(path)


@pytest.mark.skipif(not READS_RUNS, reason="it needs Pillow 13")
@pytest.mark.parametrize(
    ("bits", "compression", "runs", "expected"),
    [
        (4, RLE4, "0003 1230 0000 0001", [10, 20, 30]),
        (8, RLE8, "0101 00020100 0103 0000 0001", [10, 0, 30]),
    ],
)
def test_an_odd_run_and_a_jump(tmp_path, bits, compression, runs, expected):
    path = bmp(tmp_path / "x.bmp", 3, 1, bits, bytes.fromhex(runs), (0, 10, 20, 30), compression)
    assert load(path)["x"].tolist() == [[[grey] * 3 for grey in expected]]


def test_runs_are_refused_where_pillow_would_misread_them(tmp_path, monkeypatch):
    monkeypatch.setattr(PIL, "__version__", "12.3.0")
    path = bmp(tmp_path / "x.bmp", 3, 1, 8, bytes.fromhex("0301 0000 0001"), (0, 10), RLE8)
    assert "upgrade Pillow" in refusal(path)


@pytest.mark.parametrize("greys", [(0, 255), (0, 10)])
def test_an_index_beyond_the_palette_is_refused(tmp_path, greys):
    path = bmp(tmp_path / "x.bmp", 4, 1, 8, bytes([0, 1, 2, 0]), greys)
    assert "index 2, but its palette has 2" in refusal(path)


def test_a_second_image_is_refused(tmp_path):
    path = bmp(tmp_path / "x.bmp", 4, 1, 8, bytes(4), (0, 10))
    path.write_bytes(path.read_bytes() * 2)
    assert "another image" in refusal(path)


def test_one_bit_of_alpha_is_not_dropped(tmp_path):
    def blue(alpha_mask):
        pixels, masks = struct.pack("<2H", 0x1F, 0x801F), (0x7C00, 0x3E0, 0x1F, alpha_mask)
        return bmp(tmp_path / "x.bmp", 2, 1, 16, pixels, compression=MASKS, masks=masks)

    assert load(blue(0))["x"].tolist() == [[[0, 0, 255]] * 2]
    assert "alpha" in refusal(blue(0x8000))
