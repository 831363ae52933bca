"""Assembling a self-contained OpenCL C program from the files in `kernels/` and a few defines."""

import functools
import re
from pathlib import Path
from typing import NamedTuple

from syclops._arrays.dtypes import FLOAT32, FLOAT64, DType

KERNELS = Path(__file__).parent.parent / "kernels"
_C_INTEGERS = {8: "char", 16: "short", 32: "int", 64: "long"}


class Operation(NamedTuple):
    """A file of `kernels/`, with the choices that are fixed when it is compiled.

    `types` names dtypes that it uses besides those of its operands. `real` is the float type of
    its fast path, if it has one.
    """

    file: str
    defines: tuple[tuple[str, int | str], ...] = ()
    types: tuple[tuple[str, DType], ...] = ()
    real: DType | None = None


class Program(NamedTuple):
    """All that decides a program's text. Shapes, strides and tolerances are never part of it."""

    skeleton: str
    operation: Operation
    operands: tuple[tuple[str, DType, bool], ...]  # name, dtype, whether its bytes are swapped
    defines: tuple[tuple[str, int], ...]
    cpu_shape: bool


def real_type(has_float64: bool, *dtypes: DType) -> DType:
    """The narrowest float type that holds these dtypes, or else the widest that the device has."""
    return FLOAT64 if has_float64 and not all(map(FLOAT32.holds, dtypes)) else FLOAT32


def c_integer(dtype: DType) -> str:
    return ("" if dtype.is_signed else "u") + _C_INTEGERS[dtype.bits]


def assemble(program: Program) -> str:
    operation = program.operation
    names = [name for name, _, _ in program.operands]
    defines: list[tuple[str, int | str]] = [
        ("CPU_SHAPE", program.cpu_shape),
        ("REAL_BITS", (operation.real or FLOAT32).bits),
        ("FOR_OPERANDS(DO)", " ".join(f"DO({name})" for name in names)),
        *program.defines,
        *operation.defines,
    ]
    lines = [_define(*define) for define in defines] + ['#include "layout.cl"']
    for name, dtype in operation.types:
        lines += _instantiate(name, dtype, "dtype.cl")
    for name, dtype, swapped in program.operands:
        lines += [_define(f"{name}_NAME", name), _define(f"{name}_SWAPPED", swapped)]
        lines += _instantiate(name, dtype, "dtype.cl", "operand.cl")
    lines += [f'#include "{operation.file}"', f'#include "{program.skeleton}"']
    return _expand("\n".join(lines), set())


def _define(name: str, value: int | str) -> str:
    return f"#define {name} {int(value) if isinstance(value, bool) else value}"


def _instantiate(name: str, dtype: DType, *templates: str) -> list[str]:
    """Include templates in which THE(load) stands for, say, x_load."""
    traits: dict[str, int | str] = {
        "BITS": dtype.bits,
        "DIGITS": dtype.digits,
        "IS_FLOAT": dtype.is_float,
        "IS_SIGNED": dtype.is_signed,
        "HAS_INFINITY": dtype.has_infinity,
        "UNIT": f"({dtype.unit_exponent})",
        "TOP": dtype.top_exponent,
        "int": c_integer(dtype),
        "sint": _C_INTEGERS[dtype.bits],
        "uint": "u" + _C_INTEGERS[dtype.bits],
    }
    return [
        *(_define(f"{name}_{trait}", value) for trait, value in traits.items()),
        _define("THE(trait)", f"{name}_##trait"),
        *(_read(template) for template in templates),
        "#undef THE",
    ]


@functools.cache
def _read(file: str) -> str:
    return f"// file: {file}\n{(KERNELS / file).read_text(encoding='utf-8')}"


def _expand(text: str, included: set[str]) -> str:
    """Paste in each included file, once, whatever `#if` it stands in."""

    def paste(match: re.Match[str]) -> str:
        if match[1] in included:
            return ""
        included.add(match[1])
        return _expand(_read(match[1]), included)

    return re.sub(r'^#include "(.+)"$', paste, text, flags=re.MULTILINE)
