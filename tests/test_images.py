"""An image gives all its stored numbers, and two that show different things do not pass."""

import logging

import numpy as np
import pytest
import tifffile
from PIL import Image

from syclops.checking.inputs.samples import random_bits
from syclops.files import load
from tests.shared import same
from tests.test_compare_command import run

RGBA = random_bits("uint8", (5, 6, 4))


def saved(path, pixels, mode=None, **options):
    image = Image.frombytes(mode, pixels.shape[1::-1], pixels) if mode else Image.fromarray(pixels)
    image.save(path, **options)
    return path


@pytest.mark.parametrize("dtype", ["int8", "uint16", "uint32", "float16", "float32", "bool"])
@pytest.mark.parametrize("shape", [(5, 6), (3, 5, 6), (5, 6, 4)])
def test_a_tiff_gives_what_was_written(tmp_path, dtype, shape):
    x = random_bits(dtype, shape)
    tifffile.imwrite(
        tmp_path / "x.tif", x, byteorder=">", compression="zlib", photometric="minisblack"
    )
    assert same(load(tmp_path / "x.tif")["x"], x)


def test_a_tiff_matches_the_same_picture_as_a_png(tmp_path):
    planes = np.moveaxis(RGBA[..., :3], -1, 0)
    tifffile.imwrite(tmp_path / "x.tif", planes, photometric="rgb", planarconfig="separate")
    assert run(tmp_path / "x.tif", saved(tmp_path / "x.png", RGBA[..., :3])).exit_code == 0
    bits = RGBA[..., 0] > 99
    assert run(*(saved(tmp_path / f"bits.{end}", bits) for end in ("tif", "png"))).exit_code == 0


def test_each_level_of_a_pyramid_is_compared(tmp_path):
    for name, small in (("a", 0), ("b", 1)):
        with tifffile.TiffWriter(tmp_path / f"{name}.tif") as tiff:
            tiff.write(np.ones((32, 32), "u1"), subifds=1, tile=(16, 16))
            tiff.write(np.full((16, 16), small, "u1"), subfiletype=1, tile=(16, 16))
    done = run(tmp_path / "a.tif", tmp_path / "b.tif")
    assert (done.exit_code, "FAIL  series0.level1" in done.stdout) == (1, True)


def cut_tiff(tmp_path):
    frames = [Image.fromarray(RGBA[..., band].copy()) for band in range(4)]
    frames[0].save(path := tmp_path / "x.tif", save_all=True, append_images=frames[1:])
    with tifffile.TiffFile(path) as tiff:
        end = tiff.pages[2].offset
    path.write_bytes(path.read_bytes()[:end])
    return path


def test_a_tiff_that_lost_pages_is_refused(tmp_path):
    path = cut_tiff(tmp_path)
    assert "damaged or incomplete" in run(path, path).stderr


def test_lost_pages_are_noticed_where_logging_is_silenced(tmp_path, monkeypatch):
    path, log = cut_tiff(tmp_path), tifffile.logger()
    monkeypatch.setattr(log, "level", logging.CRITICAL)
    monkeypatch.setattr(log, "disabled", True)
    monkeypatch.setattr(log, "filters", [lambda record: False])
    logging.disable(logging.CRITICAL)
    try:
        assert "damaged or incomplete" in run(path, path).stderr
        assert (log.level, log.disabled, len(log.filters)) == (logging.CRITICAL, True, 1)
        assert log.manager.disable == logging.CRITICAL
    finally:
        logging.disable(logging.NOTSET)


def test_a_second_jpeg_on_one_side_fails(tmp_path):
    one, two = saved(tmp_path / "one.jpg", RGBA[..., :3].copy()), tmp_path / "two.jpg"
    two.write_bytes(one.read_bytes() * 2)
    assert [run(*pair).exit_code for pair in ((one, two), (two, one), (two, two))] == [1, 1, 0]


def test_equal_numbers_that_show_another_picture(tmp_path):
    plain = saved(tmp_path / "plain.png", RGBA)
    assert "FAIL  colours" in run(saved(tmp_path / "x.tif", RGBA, "CMYK"), plain).stdout
    exif = Image.Exif()
    exif[0x112] = 6
    assert "FAIL  orientation" in run(saved(tmp_path / "x.png", RGBA, exif=exif), plain).stdout
    tifffile.imwrite(tmp_path / "x.tif", RGBA, extratags=[(0x112, "H", 1, 6)])
    assert "FAIL  orientation" in run(tmp_path / "x.tif", plain).stdout


def test_a_jpeg_with_a_preview_gives_its_picture(tmp_path):
    preview = {"format": "MPO", "save_all": True, "append_images": [Image.new("RGB", (2, 2))]}
    with_preview = saved(tmp_path / "a.jpg", RGBA[..., :3], **preview)
    assert run(with_preview, saved(tmp_path / "b.jpg", RGBA[..., :3])).exit_code == 0


@pytest.mark.parametrize("ending", ["png", "jpg"])
def test_images_in_a_row(tmp_path, ending):
    images = [saved(tmp_path / f"x.{ending}", RGBA[..., n].copy()).read_bytes() for n in range(3)]
    for name, last in (("a", 1), ("b", 2)):
        (tmp_path / f"{name}.{ending}").write_bytes(images[0] + images[last])
    assert run(tmp_path / f"a.{ending}", tmp_path / f"b.{ending}").exit_code != 0


@pytest.mark.parametrize("kind", ["ome", "imagej"])
def test_the_metadata_of_a_microscopes_tiff(tmp_path, kind):
    for name, axes in (("a", "ZYX"), ("b", "ZYX"), ("c", "TYX")):
        metadata = {"axes": axes}
        tifffile.imwrite(tmp_path / f"{name}.tif", RGBA.T[:2], metadata=metadata, **{kind: True})
    assert [run(tmp_path / "a.tif", tmp_path / f"{n}.tif").exit_code for n in "bc"] == [0, 1]


def test_odd_tags_do_not_make_a_tiff_damaged(tmp_path):
    x = np.ones((8, 8), "f4")
    tifffile.imwrite(tmp_path / "x.tif", x, extratags=[(42113, "s", 0, "-3.4028234663852886e+38")])
    assert same(load(tmp_path / "x.tif")["x"], x)
    with Image.open(tmp_path / "x.tif") as image:
        image.crop((0, 0, 3, 3)).save(tmp_path / "y.tif", description='{"shape": [8, 8]}')
    assert same(load(tmp_path / "y.tif")["y"], x[:3, :3])


def test_the_order_of_unlike_pages(tmp_path):
    big, small = Image.new("L", (4, 4)), Image.new("L", (2, 2))
    for name, pages in (("a", [small, big]), ("b", [big, small])):
        big.save(tmp_path / f"{name}.tif", save_all=True, append_images=pages)
    assert "FAIL  pages" in run(tmp_path / "a.tif", tmp_path / "b.tif").stdout
