"""Cutting a large job for a GPU, whose driver resets a long launch and refuses a huge buffer."""

import math
from collections.abc import Iterator, Mapping

from syclops._arrays.axes import Box, Shape, box_shape, boxes
from syclops._arrays.operands import Operand
from syclops._backend.devices import Device
from syclops._backend.launch import Faults
from syclops._skeletons.faults import FAULT_KINDS

PIECE_ELEMENTS = 1 << 25
# The same, where every element may take the wide evaluator. Two CPU cores then need about 1 s.
SLOW_PIECE_ELEMENTS = 1 << 20


def is_cut(device: Device, shape: Shape) -> bool:
    return not device.cpu_shape and math.prod(shape) > PIECE_ELEMENTS


def pieces(shape: Shape, weight: int = 1) -> Iterator[tuple[Box, int]]:
    """Each box with the number of its first element in C order. An element counts as `weight`."""
    return _numbered(shape, max(1, PIECE_ELEMENTS // weight))


def slow_pieces(shape: Shape) -> Iterator[tuple[Box, int]]:
    return _numbered(shape, SLOW_PIECE_ELEMENTS)


def _numbered(shape: Shape, most: int) -> Iterator[tuple[Box, int]]:
    first = 0
    for box in boxes(shape, most):
        yield box, first
        first += math.prod(box_shape(box))


def parts(inputs: Mapping[str, Operand], box: Box) -> dict[str, Operand]:
    return {name: x.read(box[len(box) - len(x.shape) :]) for name, x in inputs.items()}


def each_part(device: Device, inputs: dict[str, Operand]) -> list[dict[str, Operand]]:
    shape = inputs["x"].shape
    return [parts(inputs, box) for box, _ in pieces(shape)] if is_cut(device, shape) else [inputs]


def moved(faults: Faults, first: int) -> Faults:
    """Those of a piece, at their positions in the whole."""
    return faults._replace(first=faults.first + first * FAULT_KINDS) if faults.total else faults
