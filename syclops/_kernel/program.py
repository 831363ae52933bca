"""A skeleton and an operation as one program: the generated headers, and the files they reach."""

import enum
import functools
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from syclops._arrays.dtypes import DType
from syclops._backend.launch import RECEIPT_FIELDS
from syclops._backend.source import INCLUDE, Source
from syclops._kernel.declarations import Accumulator, Define, Fault, Operation, Overflow, Round
from syclops._kernel.structs import LONG, Struct

PACKAGE = Path(__file__).parent.parent
_SEARCHED = PACKAGE / "_kernel" / "include", PACKAGE
_C_INTEGERS = {8: "char", 16: "short", 32: "int", 64: "long"}


class Argument(NamedTuple):
    """An array that a kernel walks."""

    name: str
    dtype: DType
    swapped: bool = False
    turned: bool = False  # whether the skeleton transposes each tile of it before the walk
    step: int = 1  # from one lane's element to the next, in the kernel's hot loop


class Program(NamedTuple):
    """All that decides a kernel's text."""

    skeleton: str
    operation: Operation
    operands: tuple[Argument, ...]
    buffers: tuple[str, ...]  # the kernel's pointers: the operands that it walks, and others
    job: Struct
    defines: Mapping[str, Define]
    structs: tuple[Struct, ...] = ()  # besides those in the Job

    def source(self) -> Source:
        files = {
            "declared.h": _guarded("DECLARED", _declared(self)),
            "types.h": _guarded("TYPES", _types(self)),
            "operands.h": _guarded("OPERANDS", _operands(self)),
            "accumulators.h": _guarded("ACCUMULATORS", _accumulators(self.operation)),
            "operation.h": f'#include "{self.operation.file}"\n',
        }
        pending = [self.skeleton, *INCLUDE.findall("".join(files.values()))]
        while pending:
            if (name := pending.pop()) not in files:
                files[name] = _read(name)
                pending += INCLUDE.findall(files[name])
        [name] = re.findall(r"^KERNEL\((\w+)\)", files[self.skeleton], flags=re.MULTILINE)
        return Source(name, self.skeleton, self.operation.file, files, self.buffers)


def c_integer(dtype: DType) -> str:
    return ("" if dtype.is_signed else "u") + _C_INTEGERS[dtype.bits]


def c_unsigned(dtype: DType) -> str:
    """The C type that holds the bits of a dtype."""
    return "u" + _C_INTEGERS[dtype.bits]


@functools.cache
def _read(file: str) -> str:
    path = next((folder / file for folder in _SEARCHED if (folder / file).is_file()), Path(file))
    return path.read_text(encoding="utf-8")


def _guarded(name: str, lines: Iterator[str]) -> str:
    return "\n".join([f"#ifndef {name}_H", f"#define {name}_H", *lines, "#endif\n"])


def _defines(values: Mapping[str, Define], prefix: str = "") -> Iterator[str]:
    for name, value in values.items():
        yield f"#define {prefix}{name} {_c_text(value)}"


def _c_text(value: Define) -> str:
    if isinstance(value, str):
        return value
    number = int(value)  # it may be a bool or an enum
    return f"({number})" if number < 0 else str(number)


def _for_each(macro: str, items: Iterable[str]) -> str:
    return f"#define {macro}(DO) " + " ".join(f"DO({item})" for item in items)


def _declared(program: Program) -> Iterator[str]:
    operation = program.operation
    used = [type(value) for value in operation.defines.values() if isinstance(value, enum.IntEnum)]
    used += [kind for accumulator in operation.accumulators.values() for kind in accumulator.enums]
    used += Round, Overflow, Fault
    for kind in dict.fromkeys(used):
        yield from _defines({member.name: member for member in kind}, f"{kind.__name__.upper()}_")
    common: dict[str, Define] = {
        "REAL_BITS": operation.real.bits,
        "HAS_TABLE": bool(operation.bins),
        "IS_LIGHT": operation.is_light,
        "HAS_SLOW_LANES": operation.has_slow_lanes,
    }
    yield from _defines({**common, **program.defines, **operation.defines})
    yield _for_each("FOR_OPERANDS", [operand.name for operand in program.operands])
    if turned := [operand.name for operand in program.operands if operand.turned]:
        yield _for_each("FOR_TURNED", turned)
    yield _for_each("FOR_BUFFERS", [*program.buffers, "receipt"])

    # In the order in which the backend passes them.
    starts = dict.fromkeys([f"{name}_start" for name in (*program.buffers, "receipt")], LONG)
    arguments = Struct(
        "Arguments", **starts, one=LONG, job=program.job, parameters=operation.parameters
    )
    receipt = Struct("Receipt", **dict.fromkeys(RECEIPT_FIELDS, LONG))
    structs = *program.structs, receipt, arguments, operation.state
    yield from dict.fromkeys(line for struct in structs for line in struct.declarations())
    yield f"typedef {operation.parameters.name} Parameters;"
    yield f"typedef {program.job.name} Job;"


def _types(program: Program) -> Iterator[str]:
    operation = program.operation
    types = {operand.name: operand.dtype for operand in program.operands} | dict(operation.types)
    if operation.result:
        types["out"] = operation.result
    for prefix, accumulator in operation.accumulators.items():
        types |= {f"{prefix}_{name}": dtype for name, dtype in accumulator.types.items()}
    yield '#include "number.cl"'
    for name, dtype in types.items():
        traits: dict[str, Define] = {
            "BITS": dtype.bits,
            "DIGITS": dtype.digits,
            "IS_FLOAT": dtype.is_float,
            "IS_SIGNED": dtype.is_signed,
            "HAS_INFINITY": dtype.has_infinity,
            "UNIT": dtype.unit_exponent,
            "TOP": dtype.top_exponent,
            "int": c_integer(dtype),
            "sint": _C_INTEGERS[dtype.bits],
            "uint": c_unsigned(dtype),
        }
        yield from _instance(name, "dtype.cl", traits)


def _operands(program: Program) -> Iterator[str]:
    yield '#include "types.h"'
    for name, _, swapped, turned, step in program.operands:
        repeats = name in program.operation.repeating
        traits: dict[str, Define] = {
            "NAME": name,
            "SWAPPED": swapped,
            "TURNED": turned,
            "STEP": step,
            "USUALLY_REPEATS": repeats,
        }
        yield from _instance(name, "_skeletons/operand.cl", traits)


def _accumulators(operation: Operation) -> Iterator[str]:
    yield '#include "_skeletons/operation.cl"'
    vectors = []
    for name, accumulator in operation.accumulators.items():
        yield f"typedef {accumulator.state.name} {name}_State;"
        yield f"typedef struct {{ {' '.join(_lane_members(accumulator))} }} {name}_Lanes;"
        yield from _instance(name, accumulator.file, accumulator.defines)
        for field, lane in accumulator.lanes.items():
            ends = [f"[{i}]" for i in range(lane.length)] or [""]
            vectors += [f"{lane.type}, {name}.{field}{end}, {lane.start}" for end in ends]
    yield _for_each("FOR_ACCUMULATORS", operation.accumulators)
    yield _for_each("FOR_VECTORS", vectors)
    for struct, member, last in (("Lanes", "Lanes", "int unused"), ("Terms", "Term", "vmask hard")):
        members = "".join(f"{name}_{member} {name}; " for name in operation.accumulators)
        yield f"typedef struct {{ {members}{last}; }} {struct};"


def _lane_members(accumulator: Accumulator) -> Iterator[str]:
    for name, lane in accumulator.lanes.items():
        length = f"[{lane.length}]" if lane.length else ""
        yield f"VECTOR({lane.type}) {name}{length};"


def _instance(name: str, template: str, defines: Mapping[str, Define]) -> Iterator[str]:
    """Include a template in which THE(load) stands for, say, x_load."""
    yield from _defines(defines, f"{name}_")
    yield from (f"#define THE(trait) {name}_##trait", f'#include "{template}"', "#undef THE")
