"""The declarations of the comparing kernels. There actual is `x`, and expected is `y`."""

import functools

from syclops._accumulators.simple import COUNT, lowest
from syclops._accumulators.sums import exact_sum
from syclops._arrays.dtypes import DType
from syclops._kernel.declarations import Accumulator, Lane, Operation
from syclops._kernel.structs import LONG, ULONG, Array, Struct
from syclops.comparison.measure.packed_tolerance import tolerance_struct
from syclops.comparison.rules.tolerance import LEAST_NEGATIVE_FILL, LEAST_POSITIVE_FILL
from syclops.comparison.tally import FIRST_COUNT, Counts

KEY_BIAS = 1200  # of the exponent in the key of a size
ENERGY_BITS = 30
MAX_SEARCHES = 8  # for quantiles, in one pass
DIGITS = 4096  # the values that one digit of a key may have
SEARCHES = Struct(
    "Searches", shift=LONG, absolute_count=LONG, count=LONG, prefixes=Array(LONG, MAX_SEARCHES)
)

FOLDER = "comparison/measure"
_WITNESS = Struct("Witness", position=LONG, x=ULONG, y=ULONG)
_EARLIEST = Accumulator(
    f"{FOLDER}/earliest.cl",
    Struct("Earliest", elements=Array(_WITNESS, FIRST_COUNT)),
    {"refused": Lane("int"), "latest": Lane("long")},
    {"COUNT": FIRST_COUNT},
)
_LEAST_ENERGY = Accumulator(
    f"{FOLDER}/least_energy.cl",
    Struct("LeastEnergy", scaled=LONG),
    {"sum": Lane("float")},
    {"BITS": ENERGY_BITS},
)
_FILLS = {"LEAST_NEGATIVE_FILL": LEAST_NEGATIVE_FILL, "LEAST_POSITIVE_FILL": LEAST_POSITIVE_FILL}
TOLERANCES = ("rtols", "atols")  # the operands of a tolerance that is given for each element
on_pairs = functools.partial(
    Operation,
    operands=("x", "y"),
    optional=("where", *TOLERANCES),
    repeating=("where", *TOLERANCES),
)


def _worst(*, by_key: bool) -> Accumulator:
    lanes = {
        "size": Lane("real", "-1"),
        "error": Lane("real"),
        "position": Lane("long", "NOWHERE"),
        "x": Lane("x_uint"),
        "y": Lane("y_uint"),
        "latest": Lane("long", "-1"),
    }
    state = Struct("Worst", key=ULONG, element=_WITNESS)
    return Accumulator(f"{FOLDER}/worst.cl", state, lanes, {"BY_KEY": by_key})


@functools.cache
def all_close(real: DType) -> Operation:
    return on_pairs(
        f"{FOLDER}/all_close.cl",
        optional=("where", "passes", *TOLERANCES),
        parameters=tolerance_struct(real),
        accumulators={"included": COUNT, "failed": COUNT, "energy": _LEAST_ENERGY},
        defines=_FILLS,
        real=real,
    )


@functools.cache
def energy(y: DType, real: DType) -> Operation:
    return on_pairs(
        f"{FOLDER}/energy.cl",
        operands=("y",),
        accumulators={"count": COUNT, "fills": COUNT, "squares": exact_sum(real, y, y)},
        defines=_FILLS,
        real=real,
    )


def product_sums(x: DType, y: DType, real: DType) -> dict[str, Accumulator]:
    return {
        "actual_squares": exact_sum(real, x, x),
        "expected_squares": exact_sum(real, y, y),
        "products": exact_sum(real, x, y),
    }


@functools.cache
def totals(x: DType, y: DType, real: DType) -> Operation:
    accumulators = {"actual": exact_sum(real, x), "expected": exact_sum(real, y)}
    return on_pairs(f"{FOLDER}/totals.cl", accumulators=accumulators, real=real)


def step_bits(x: DType) -> int:
    return max(x.bits, 32)


@functools.cache
def figures(x: DType, y: DType, real: DType) -> Operation:
    # Every distance is a multiple of 2**unit, and at most 2**top.
    unit = min(x.unit_exponent, y.unit_exponent)
    top = max(x.top_exponent, y.top_exponent) + 1
    sizes = functools.partial(exact_sum, real, real, significant_bits=max(x.digits, y.digits))
    return on_pairs(
        f"{FOLDER}/figures.cl",
        parameters=tolerance_struct(real),
        accumulators={
            **dict.fromkeys(Counts._fields, COUNT),
            # These two are maxima, so their keys are inverted.
            "steps": lowest(step_bits(x)),
            "peak": lowest(y.bits),
            "first": _EARLIEST,
            "worst": _worst(by_key=False),
            "worst_relative": _worst(by_key=True),
            "distances": sizes(bounds=(unit, top)),
            "distance_errors": sizes(bounds=(unit, top), seldom=True),
            # A relative difference has 24 bits, and is at least 2**-65.
            "relatives": sizes(bounds=(-100, top - y.unit_exponent), significant_bits=24),
            **product_sums(x, y, real),
        },
        bins=top - unit + 2,
        defines={"KEY_BIAS": KEY_BIAS},
        real=real,
    )


@functools.cache
def key_digits(real: DType, searches: int) -> Operation:
    defines = {"KEY_BIAS": KEY_BIAS}
    return on_pairs(
        f"{FOLDER}/key_digits.cl",
        parameters=SEARCHES,
        bins=searches * DIGITS,
        defines=defines,
        real=real,
    )
