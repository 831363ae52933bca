"""Kernels are declared once, compile alone, and compose."""

import importlib
import itertools
import math
import re

import numpy as np
import pytest

import host_ref
import syclops
from syclops._accumulators.simple import COUNT, first_lowest
from syclops._accumulators.sums import exact_sum
from syclops._arrays.dtypes import ALL, FLOAT32, INT32, INT64
from syclops._arrays.operands import take
from syclops._backend.source import INCLUDE, Source
from syclops._kernel.declarations import Operation
from syclops._kernel.program import PACKAGE
from syclops._kernel.structs import LONG, ULONG, Array, Struct, Unpacked
from syclops._skeletons import map as map_skeleton
from syclops._skeletons.call import Call
from syclops._skeletons.reduce import reduce_to_new
from syclops._skeletons.scan import scan_to_new
from syclops._skeletons.scatter import scatter_to_new
from syclops._skeletons.segments import segments_to_new
from syclops._skeletons.work import Work
from syclops.casts.function import _declare as declare_cast
from syclops.checking.inputs.samples import edge_values, ordinary

abs_diff_function = importlib.import_module("syclops.abs_diff.function")
INNER = Struct("Inner", low=LONG, bits=ULONG)
OUTER = Struct("Outer", first=INNER, rest=Array(INNER, 2))


def test_a_struct_is_packed_and_read_by_name():
    inner = {"bits": 2**64 - 1, "low": -2}
    packed = OUTER.pack(rest=[inner, INNER.pack(low=3, bits=4)], first=inner)
    assert np.frombuffer(packed, np.int64).tolist() == [-2, -1, -2, -1, 3, 4]
    rest = Unpacked(OUTER, np.frombuffer(packed, np.int64).tolist())["rest"]
    assert [(each["low"], each["bits"]) for each in rest] == [(-2, 2**64 - 1), (3, 4)]
    with pytest.raises(TypeError, match="check bist, bits"):
        INNER.pack(low=1, bist=2)
    with pytest.raises(TypeError, match="4 words was given 2"):
        OUTER.pack(first=inner, rest=[inner])


def test_a_misspelt_operand_is_an_error():
    work, x = syclops.extrema.operations.extremum("min", INT64, False), take([1])
    with pytest.raises(TypeError, match="wehre"):
        reduce_to_new(Call(None), work, {"x": x, "wehre": take([False])}, (1,), (0,))


@pytest.mark.parametrize("mistake", ["#if x_BTIS\n#endif", "int broken = ;"])
def test_a_compile_error_names_the_file_and_line(tmp_path, monkeypatch, mistake):
    monkeypatch.setenv("SYCLOPS_DUMP_KERNELS", str(tmp_path / "dump"))
    (path := tmp_path / "wrong.cl").write_text(f'#include "_skeletons/copy.cl"\n\n{mistake}\n')
    with pytest.raises(syclops.DeviceError, match=r"wrong\.cl:3:"):
        map_skeleton.map_to_new(
            Call(None), Work(Operation(str(path), result=INT64)), {"x": take(1)}, ()
        )
    assert [dumped.name for dumped in tmp_path.glob("dump/*/declared.h")] == ["declared.h"]


@pytest.mark.parametrize(
    ("call", "count"),
    [
        (lambda x: syclops.abs_diff(x, x, out=x.view("u4")), 1),
        (
            lambda x: syclops.cast(
                x, "float32", rounding="nearest", overflow="saturate", out=x.view("f4")
            ),
            1,
        ),
        (lambda x: syclops.abs_diff(x, x, dtype="int32", out=x), 2),
    ],
)
def test_only_a_kernel_that_can_fault_rehearses(monkeypatch, launches, call, count):
    monkeypatch.delenv("SYCLOPS_SIMULATE", raising=False)
    call(syclops.asarray(np.int32([1, 2])))
    assert len(launches) == count


def test_an_operation_that_says_it_cannot_fault_refuses_no_value():
    """If it did, `out=` would be half written when the call raised."""
    for source, result in itertools.product(ALL, ALL):
        values = edge_values(source.name)
        for overflow, rounding in itertools.product(("raise", "saturate"), ("exact", "ceil")):
            if not declare_cast(source, result, overflow, rounding, True).can_fault:
                cast = host_ref.cast(values, result.name, overflow=overflow, rounding=rounding)
                assert cast.shape == values.shape


@pytest.mark.parametrize("overflow", ["raise", "saturate"])
def test_a_difference_that_says_it_cannot_fault_refuses_no_value(monkeypatch, overflow):
    monkeypatch.delenv("SYCLOPS_SIMULATE", raising=False)
    # Gives the declared operation in place of the result, so that nothing is compiled.
    monkeypatch.setattr(abs_diff_function, "map_to", lambda call, work, *rest: work.operation)
    extremes = {}
    for dtype in ALL:
        specials = [0.5, math.nan, math.inf] if dtype.is_float else []
        limits = [float(v) if dtype.is_float else v for v in (dtype.lowest, dtype.highest)]
        extremes[dtype] = np.array([*limits, *specials], dtype.numpy)
    for x, y in itertools.combinations_with_replacement(extremes.values(), 2):
        for result in ALL:
            options = {"dtype": result.name, "overflow": overflow}
            if not syclops.abs_diff(x[:, None], y, **options).can_fault:
                assert host_ref.abs_diff(x[:, None], y, **options).shape == (x.size, y.size)


def test_no_include_stands_under_a_condition():
    """Includes are pasted in without evaluating conditions."""
    for path in PACKAGE.rglob("*.cl"):
        depth = 0
        for line in path.read_text().splitlines():
            is_guard = re.fullmatch(r"#ifndef \w+_CL", line)
            depth += (line.startswith("#if") and not is_guard) - line.startswith("#endif")
            if re.match(r"\s*#\s*include", line):
                assert (depth, bool(INCLUDE.fullmatch(line))) == (0, True), path


def test_pasted_includes_keep_their_files_and_lines():
    files = {
        "main.cl": "one\n" + 2 * '#include "once.cl"\n' + 2 * '#include "t.cl"\n' + "six",
        "once.cl": "#ifndef ONCE_CL\n#define ONCE_CL\nthree\n#endif\n",
        "t.cl": "template",
    }
    text = Source("kernel", "main.cl", "title", files).text()
    places, number = [], 0
    for line in text.splitlines():
        if marker := re.fullmatch(r'#line (\d+) "(.+)"', line):
            number, name = int(marker[1]) - 1, marker[2]
        else:
            number += 1
            places += [f"{name}:{number} {line}"] if line.isalpha() else []
    template = "t.cl:1 template"
    assert places == ["main.cl:1 one", "once.cl:3 three", template, template, "main.cl:6 six"]


COMPOSED = """
#include "accumulators.h"
#include "_accumulators/fixed_result.cl"

INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    Terms all;
    x_vbits x = x_load(cursor);
    all.count = all.best.included = included_lanes(cursor);
    all.total = total_value(x, all.count);
    all.best.keys = all.count ? x : ~(x_vbits)0;
    all.best.positions = lane_positions(cursor);
    return all;
}

INLINE out_uint finish(OWN State *state, const Parameters *parameters, int *fault) {
    Number n;
    Fixed sum = total_fixed(&state->total);
    if (!is_special_or_zero(sum, 0, &n)) n = leading_word(leading_bits(sum));
    long total = encode(n, out_format(), ROUND_EXACT, OVERFLOW_RAISE, fault);
    return total << 40 | state->count.value << 20 | (state->best.position & 0xfffff);
}

#define HAS_SHORTCUT
INLINE out_vbits shortcut(const Lanes *lanes, const Parameters *parameters, vmask *settled) {
    *settled = EVERY_LANE;
    vlong total = total_as_long(&lanes->total, settled), count = CONVERT(long, lanes->count.value);
    return AS(ulong, total << 40 | count << 20 | (lanes->best.position & 0xfffff));
}
"""


@pytest.mark.parametrize("simulation", ["", "gpu"])
def test_every_skeleton_takes_several_accumulators(tmp_path, monkeypatch, simulation):
    monkeypatch.setenv("SYCLOPS_SIMULATE", simulation)
    (path := tmp_path / "composed.cl").write_text(COMPOSED)
    accumulators = {"count": COUNT, "total": exact_sum(FLOAT32, INT32), "best": first_lowest(32)}
    work = Work(Operation(str(path), result=INT64, accumulators=accumulators))
    x, everything = abs(ordinary("int32", 70_001)), np.arange(70_001)
    call, inputs, labels = Call(None), {"x": take(x)}, everything % 3

    def expected(*parts):
        return [int(x[p].sum()) << 40 | len(p) << 20 | int(p[x[p].argmin()]) for p in parts]

    assert [reduce_to_new(call, work, inputs, x.shape, (0,))] == expected(everything)
    scanned = scan_to_new(call, work, inputs, 0, None)
    assert scanned[[0, 99, -1]].tolist() == expected(everything[:1], everything[:100], everything)
    segments = segments_to_new(call, work, inputs, take([0, 40, x.size]))
    assert segments.tolist() == expected(everything[:40], everything[40:])
    groups = scatter_to_new(call, work, inputs, take(labels), 3)
    assert groups.tolist() == expected(*(everything[i::3] for i in range(3)))
