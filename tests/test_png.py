"""Nothing in a PNG is lost or made up. The files are built here: Pillow cannot write them all."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image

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


def png(path, width, bits, kind, chunks, height=1, is_interlaced=False):
    header = chunk(b"IHDR", struct.pack(">2I5B", width, height, bits, kind, 0, 0, is_interlaced))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + header + b"".join(chunks) + chunk(b"IEND", b""))
    return path


def refusal(path):
    done = run(path, path)
    assert done.exit_code == 2
    return done.stderr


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
        assert "build on those before" in refusal(path)


def patched(path, kind, first, palette=(), disposal=0, count=2, is_interlaced=False):
    """Two pixels, and a frame that sets the second to 1."""
    whole = struct.pack(">5I2H2B", 0, 2, 1, 0, 0, 1, 10, disposal, REPLACE)
    patch = struct.pack(">5I2H2B", 1, 1, 1, 1, 0, 1, 10, 0, REPLACE)
    chunks = [*palette, chunk(b"acTL", struct.pack(">2I", count, 0))]
    chunks += [chunk(b"fcTL", whole), chunk(b"IDAT", first)]
    chunks += [chunk(b"fcTL", patch), chunk(b"fdAT", struct.pack(">I", 2) + one_row([1]))]
    return png(path, 2, 8, kind, chunks, is_interlaced=is_interlaced)


def test_a_patch_lands_in_its_place_or_is_refused(tmp_path):
    path, first, palette = tmp_path / "x.png", one_row([2, 2]), [chunk(b"PLTE", bytes(range(9)))]
    assert load(patched(path, GREY, first))["x"].tolist() == [[[2, 2]], [[2, 1]]]
    assert load(patched(path, GREY, first, disposal=1))["x"].tolist() == [[[2, 2]], [[0, 1]]]
    assert load(patched(path, PALETTE, first, palette))["x"][1].tolist() == [[[6, 7, 8], [3, 4, 5]]]
    assert "build on" in refusal(patched(path, PALETTE, first, palette, disposal=1))
    two_passes = zlib.compress(bytes([0, 2, 0, 2]))
    assert "build on" in refusal(patched(path, GREY, two_passes, is_interlaced=True))


@pytest.mark.parametrize("count", [0, 1, 3])
def test_a_wrong_count_of_frames_is_refused(tmp_path, count):
    path = patched(tmp_path / "x.png", GREY, one_row([2, 2]), count=count)
    assert "other frames" in refusal(path)


# Interlaced, 9 by 9 bytes are rows of 2, 2; 1, 1; 3; 2, 2, 2; 5, 5; five of 4 and four of 9.
@pytest.mark.parametrize(("is_interlaced", "rows"), [(False, 9), (True, 19)])
def test_missing_rows_are_not_zeros(tmp_path, is_interlaced, rows):
    def black(size):
        pixels = chunk(b"IDAT", zlib.compress(bytes(size)))
        return png(tmp_path / "x.png", 9, 8, GREY, [pixels], 9, is_interlaced)

    assert load(black(81 + rows))["x"].tolist() == [[0] * 9] * 9
    assert "fewer rows" in refusal(black(81 + rows - 10))


def test_an_index_beyond_the_palette_is_refused(tmp_path):
    chunks = [chunk(b"PLTE", bytes(range(6))), chunk(b"IDAT", one_row([1, 2]))]
    assert "index 2, but its palette has 2" in refusal(
        png(tmp_path / "x.png", 2, 8, PALETTE, chunks)
    )


def noted(path, before=(), behind=()):
    return png(path, 2, 8, GREY, [*before, chunk(b"IDAT", one_row([0, 1])), *behind])


@pytest.mark.parametrize("name", ["scale", "bbox", "interlace", "transparency"])
def test_a_text_is_compared_whatever_its_name_and_place(tmp_path, name):
    one, two = (chunk(b"tEXt", f"{name}\0{value}".encode()) for value in (1, 2))
    first = noted(tmp_path / "a.png", before=[one])
    assert load(first)["a"].tolist() == [[0, 1]]
    assert run(first, noted(tmp_path / "b.png", behind=[one])).exit_code == 0
    assert f"FAIL  text.{name}" in run(first, noted(tmp_path / "b.png", behind=[two])).stdout
    twice = noted(tmp_path / "c.png", [one, two]), noted(tmp_path / "d.png", [two, two])
    assert f"FAIL  text.{name}" in run(*twice).stdout


def test_an_orientation_behind_the_pixels(tmp_path):
    exif = Image.Exif()
    exif[0x112] = 6
    turned = noted(tmp_path / "a.png", behind=[chunk(b"eXIf", exif.tobytes()[6:])])
    assert "FAIL  orientation" in run(turned, noted(tmp_path / "b.png")).stdout


def test_damage_under_a_right_checksum(tmp_path):
    path = png(tmp_path / "x.png", 2, 8, GREY, [chunk(b"IDAT", b"not zlib")], is_interlaced=True)
    assert "x.png: its compressed pixels are damaged" in refusal(path)


def test_which_frame_is_repeated(tmp_path):
    for name, frames in (("a", (0, 0, 9)), ("b", (0, 9, 9)), ("c", (0, 0, 9))):
        first, *later = (Image.new("L", (2, 2), grey) for grey in frames)
        first.save(tmp_path / f"{name}.png", save_all=True, append_images=later, duration=100)
    assert "FAIL  timing" in run(tmp_path / "a.png", tmp_path / "b.png").stdout
    assert run(tmp_path / "a.png", tmp_path / "c.png").exit_code == 0


@pytest.mark.parametrize("name", ["date:create", "exif:DateTime", "Thumb::MTime", "Thumb::URI"])
def test_when_and_where_imagemagick_made_a_file(tmp_path, name):
    paths = [
        noted(tmp_path / f"{value}.png", behind=[chunk(b"tEXt", f"{name}\0{value}".encode())])
        for value in (1, 2)
    ]
    assert run(*paths).exit_code == 0


def test_a_second_header_is_refused(tmp_path):
    of_16_bits = chunk(b"IHDR", struct.pack(">2I5B", 1, 1, 16, RGB, 0, 0, 0))
    chunks = [of_16_bits, chunk(b"IDAT", one_row([300, 400, 500], 16))]
    assert "one header" in refusal(png(tmp_path / "x.png", 1, 8, RGB, chunks))


def test_unknown_ways_to_draw_or_clear_a_frame(tmp_path):
    assert "unknown way" in refusal(animation(tmp_path / "x.png", GREY, [1], [2], blend=2))
    assert "unknown way" in refusal(patched(tmp_path / "x.png", GREY, one_row([2, 2]), disposal=3))
