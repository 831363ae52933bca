"""TIFF, through tifffile. Each series of pages has the shape and dtype that it was written with."""

import contextlib
import functools
import io
import itertools
import logging
import math
import re
import sys
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, PHOTOMETRIC

from syclops._arrays.axes import Shape
from syclops.files import facts
from syclops.files.contents import Contents, Other, deferred, label_of
from syclops.files.errors import BadFile, first_line, library_errors
from syclops.files.facts import Fact
from syclops.files.formats.pictures import MAX_PIXELS, PLAIN_COLOURS, TOO_LARGE, Pixels, meaning
from syclops.files.io.sources import FileBytes, Stream
from syclops.files.io.tensors import Ambiguity, Tensor, take_shape

# A value for no data that does not suit the dtype; and a note of the shape that another program has
# left outdated, after which tifffile goes by the pages themselves.
_HARMLESS = re.compile("parsing GDAL_NODATA tag|shaped series (metadata|shape) does not match")
_GEOGRAPHY = "ModelPixelScaleTag", "ModelTiepointTag", "ModelTransformationTag", "GDAL_NODATA"
_OME_IDENTITY = re.compile(r' (UUID|Creator|BigEndian|Interleaved)="[^"]*"')
_MOST_BANDS = 4  # that count as one pixel
_PLAIN = PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE


class _Layout(NamedTuple):
    """Of a series, or of one level of its pyramid."""

    dtype: np.dtype[Any]
    shape: Shape
    axes: str
    colours: str
    orientation: object
    palette: bytes | None  # uint16, by colour and then by index


Place = tuple[int, int]  # a series and a level


def list_tiff(file: FileBytes) -> Contents:
    with _open(file) as tiff:
        layouts = {
            (number, depth): _layout(level)
            for number, series in enumerate(tiff.series)
            for depth, level in enumerate(series.levels)
        }
        _check_that_every_page_is_used(tiff)
        contents = Contents(others=list(_metadata(tiff)))
    if sum(math.prod(layout.shape) for layout in layouts.values()) > _MOST_BANDS * MAX_PIXELS:
        raise BadFile(TOO_LARGE)
    # Series that are all alike are the frames of one array, which was written a page at a time.
    if len(set(layouts.values())) == 1:
        places_by_name = {"": list(layouts)}
    else:
        places_by_name = {_name(place): [place] for place in layouts}
    for name, places in places_by_name.items():
        layout = layouts[places[0]]
        contents.add(name, deferred(label_of(file.label, name), _open_pixels, file, places, layout))
        contents.others += meaning(layout.colours, layout.orientation, f"{name}." if name else "")
    return contents


def _name(place: Place) -> str:
    series, level = place
    return f"series{series}.level{level}" if level else f"series{series}"


class _Complaints(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if not _HARMLESS.search(record.getMessage()):
            self.messages.append(record.getMessage())


@contextlib.contextmanager
def _complaints() -> Iterator[list[str]]:
    """What tifffile logs meanwhile, even in a program that has silenced its log."""
    log, handler = tifffile.logger(), _Complaints()
    level, disabled, filters = log.level, log.disabled, log.filters
    disabled_up_to = log.manager.disable
    log.setLevel(logging.WARNING)
    log.disabled, log.filters = False, []
    logging.disable(min(disabled_up_to, logging.INFO))
    log.addHandler(handler)
    try:
        yield handler.messages
    finally:
        log.removeHandler(handler)
        logging.disable(disabled_up_to)
        log.disabled, log.filters = disabled, filters
        log.setLevel(level)


@contextlib.contextmanager
def _open(file: FileBytes) -> Iterator[tifffile.TiffFile]:
    """tifffile only logs that it has dropped a page or made one up, so its log is watched."""
    # A TIFF of OME's may name other files, and those are left alone.
    with (
        _complaints() as complaints,
        library_errors(),
        warnings.catch_warnings(action="ignore"),
        tifffile.TiffFile(io.BufferedReader(Stream(file)), _multifile=False) as tiff,
    ):
        yield tiff
    if complaints:
        complaint = first_line(Exception(complaints[0]))
        raise BadFile(f"it is damaged or incomplete ({complaint}); save it again with tifffile")


def _layout(level: tifffile.TiffPageSeries) -> _Layout:
    page = level.keyframe
    # The decoder of JPEG turns its YCbCr into RGB.
    is_decoded = page.photometric == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG
    colours = getattr(page.photometric, "name", str(page.photometric)).replace("SEPARATED", "CMYK")
    palette = page.colormap if page.photometric == PHOTOMETRIC.PALETTE else None
    return _Layout(
        level.dtype,
        take_shape(level.shape),
        level.axes,
        PLAIN_COLOURS if page.photometric in _PLAIN or is_decoded else colours,
        _orientation(page.tags.valueof("Orientation", 1)),
        None if palette is None else np.asarray(palette, np.uint16).tobytes(),
    )


def _orientation(tag: object) -> object:
    return int(tag) if isinstance(tag, int) else repr(tag)


def _check_that_every_page_is_used(tiff: tifffile.TiffFile) -> None:
    pages = [page for series in tiff.series for level in series.levels for page in level]
    used = {page.offset for page in pages if page is not None}
    wanted = {page.offset for page in tiff.pages}
    wanted.update(offset for page in tiff.pages for offset in page.subifds or ())
    if not pages or None in pages or not wanted <= used:
        raise BadFile(
            "its pages are not those that its description lists; save it again with tifffile"
        )


def _metadata(tiff: tifffile.TiffFile) -> Iterator[Other]:
    """What the writer added, apart from tifffile's own note of the shape."""
    for number, metadata in enumerate(tiff.shaped_metadata or ()):
        for key, value in metadata.items():
            if key not in ("shape", "axes", "truncated"):
                yield facts.string(f"metadata{number or ''}.{key}", value)
    page = tiff.pages.first
    if page.description and not (page.is_shaped or page.is_imagej or page.is_ome):
        yield Fact("ImageDescription", "text", page.description)
    if tiff.imagej_metadata:
        items = {**tiff.imagej_metadata, "ImageJ": "any version"}.items()
        yield Fact("ImageJ", "metadata", sorted(f"{key}={_printed(value)}" for key, value in items))
    if tiff.ome_metadata:
        yield Fact("OME", "metadata", _OME_IDENTITY.sub("", tiff.ome_metadata).split("><"))
    for name in filter(page.tags.__contains__, _GEOGRAPHY):
        yield Fact(name, "metadata", _printed(page.tags[name].value))
    if len(tiff.series) > 1:
        yield Fact("pages", "the series of the pages", _order_of_series(tiff), is_listed=False)


def _order_of_series(tiff: tifffile.TiffFile) -> list[int | None]:
    """In which the file has their pages, since those of two series may take turns."""
    numbers = {
        page.offset: n
        for n, series in enumerate(tiff.series)
        for page in series
        if page is not None
    }
    in_order = (numbers.get(page.offset) for page in tiff.pages)
    return [number for number, _ in itertools.groupby(in_order)]


def _printed(value: object) -> str:
    """With every digit, for a value that may hold arrays."""
    with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
        return str(value)


def _open_pixels(label: str, file: FileBytes, places: list[Place], layout: _Layout) -> Tensor:
    shape = layout.shape if len(places) == 1 else (len(places), *layout.shape)
    pixels = Pixels(label, layout.dtype, shape, functools.partial(_decode, file, places))
    if layout.palette is not None:
        table = _colours_of(layout.palette)
        return pixels.changed(functools.partial(_look_up, table), table.dtype, (*shape, 3))
    # Each of these other readings is what the same picture gives as a PNG.
    if layout.axes.endswith("SYX") and not pixels.is_complex:
        *frames, bands, height, width = shape
        move = functools.partial(np.moveaxis, source=-3, destination=-1)
        pixels.ambiguity = Ambiguity(
            pixels.changed(move, layout.dtype, (*frames, height, width, bands))
        )
    elif layout.dtype.kind == "b":
        byte = np.dtype(np.uint8)
        pixels.ambiguity = Ambiguity(
            pixels.changed(lambda bits: bits * byte.type(255), byte, shape)
        )
    return pixels


def _colours_of(palette: bytes) -> NDArray[Any]:
    """TIFF keeps 16 bits for each, and writers stretch those of 8 by 256 or by 257."""
    if len(palette) % 6:
        raise BadFile("it is damaged: its palette does not have three colours")
    table = np.frombuffer(palette, np.uint16).reshape(3, -1).T
    for stretch in (257, 256):
        if not (table % stretch).any():
            return (table // stretch).astype(np.uint8)
    return table


def _look_up(table: NDArray[Any], indices: NDArray[Any]) -> NDArray[Any]:
    if indices.dtype.kind not in "bu" or indices.max(initial=0) >= len(table):
        raise BadFile("it is damaged: its palette lacks a colour that it uses")
    return table.take(indices, axis=0)


def _decode(file: FileBytes, places: list[Place]) -> NDArray[Any]:
    with _open(file) as tiff:
        arrays = [
            tiff.series[series].levels[level].asarray(maxworkers=1) for series, level in places
        ]
    return arrays[0] if len(arrays) == 1 else np.stack(arrays)
