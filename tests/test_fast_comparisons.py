"""The three short cuts of comparing give the bits of the plain way: blocks, stacks and widening."""

import functools
from fractions import Fraction

import numpy as np
import pytest

import syclops
from syclops._arrays.dtypes import FLOAT64
from syclops._backend.devices import select_device
from syclops._kernel import program
from syclops.checking.inputs.samples import edge_values, ordinary, random_bits
from syclops.comparison import judge
from syclops.comparison.measure import operations, stacks
from tests.shared import DTYPES, dtype_pairs

NARROW = [name for name in DTYPES if not name.endswith("64")]
BLOCK_PAIRS = [
    ("float32", "float32"),
    ("int32", "int32"),
    ("bfloat16", "float16"),
    ("uint8", "uint8"),
]
BLOCK, WINDOW = 1024, 20


@pytest.fixture
def unwidened(monkeypatch):
    monkeypatch.setattr(judge, "MOST_WIDENED", 0)


def with_gaps(x):
    """No block takes such an array."""
    return np.repeat(x, 2, -1)[..., ::2]


def tally_of(result):
    return result.verdict.measured.tally


def everything(result):
    tally = tally_of(result)
    return result.to_dict(), tally.sums, tally.counts, tally.peak


def assert_blocks_change_nothing(x, y, **options):
    result = syclops.compare(x, y, **options)
    assert everything(result) == everything(syclops.compare(with_gaps(x), with_gaps(y), **options))
    return result


def as_dtype(values, dtype):
    with np.errstate(all="ignore"):
        return values.astype(dtype)


def sprinkled(dtype, size, seed):
    """Ordinary values, with an edge in every few vectors."""
    random, values, edges = (
        np.random.default_rng(seed),
        ordinary(dtype, size, seed),
        edge_values(dtype),
    )
    places = random.integers(size, size=size // 150)
    values[places] = random.choice(edges, places.size)
    return values


@pytest.fixture
def taken_by_blocks(monkeypatch):
    """How many elements of a pair went through blocks, by a kernel that counts those twice."""
    if not select_device(None).cpu_shape:
        pytest.skip("only a CPU takes blocks")
    counting = "state->included.value += count * LANES;"
    assert counting in program._read("comparison/measure/figures_block.cl")
    read, twice = program._read, counting.replace("count", "2 * count")
    monkeypatch.setattr(program, "_read", lambda file: read(file).replace(counting, twice))
    # Programs are kept by their operation's identity, so this gets one of its own.
    monkeypatch.setattr(operations, "figures", functools.cache(operations.figures.__wrapped__))
    return lambda x, y: syclops.compare(x, y, atol=1).size - x.size


@pytest.mark.usefixtures("unwidened")
class TestBlocks:
    def test_what_is_taken_in_blocks(self, taken_by_blocks):
        """The other tests set such arrays beside ones with gaps, and rely on this."""
        x = np.ones(2 * BLOCK + 81, "f4")
        assert taken_by_blocks(x, x) == 2 * BLOCK + 80
        assert taken_by_blocks(x[:64], x[:64]) == 64
        assert taken_by_blocks(x[:63], x[:63]) == 0
        assert taken_by_blocks(with_gaps(x), with_gaps(x)) == 0
        assert taken_by_blocks(*ordinary("float32", (2, 9001))) > 8500
        for depth, taken in ((WINDOW, BLOCK), (WINDOW + 1, BLOCK - 16)):
            x[5] = 2.0 ** (1 - depth)
            assert taken_by_blocks(x[:BLOCK], x[:BLOCK]) == taken

    @pytest.mark.parametrize(("x", "y"), dtype_pairs(BLOCK_PAIRS, NARROW, NARROW))
    def test_any_data(self, x, y):
        for size in (63, 64, 65, BLOCK - 1, BLOCK, BLOCK + 1, 2 * BLOCK + 81, 9001):
            expected = ordinary(y, size)
            for sides in [
                (as_dtype(expected, x), expected),
                (ordinary(x, size, 1), expected),
                (sprinkled(x, size, 1), sprinkled(y, size, 2)),
                (random_bits(x, size), random_bits(y, size, 1)),
                (np.zeros(size, x), np.zeros(size, y)),
                (np.ones(size, x), np.zeros(size, y)),
            ]:
                assert_blocks_change_nothing(*sides)
                assert_blocks_change_nothing(*sides, atol=1, ulp=2, equal_nan=True)

    def test_against_the_reference(self, check):
        check("compare", sprinkled("float32", 2500, 1), sprinkled("float32", 2500, 2), atol=1)

    @pytest.mark.parametrize("top", [-126, -110, 0, 128])
    @pytest.mark.parametrize("depth", [WINDOW - 1, WINDOW, WINDOW + 1, WINDOW + 2, WINDOW + 6])
    def test_no_sum_rounds_at_the_edges_of_the_window(self, top, depth):
        random = np.random.default_rng(depth)
        for share in (0.02, 0.5, 0.98):
            digits = (2**24 - 1 - 2 * random.integers(64, size=(2, BLOCK))).astype("f8")
            exponents = top - 24 - (depth - 1) * (random.random((2, BLOCK)) < share)
            x, y = np.ldexp(digits, exponents).astype("f4") * np.float32([[1], [-1]])
            sums = tally_of(assert_blocks_change_nothing(x, y)).sums
            pairs = [(Fraction(a), Fraction(e)) for a, e in zip(x.tolist(), y.tolist())]
            assert sums.products == sum(a * e for a, e in pairs)
            assert sums.distances == sum(abs(a - e) for a, e in pairs)

    @pytest.mark.parametrize("dtype", ["uint8", "int8"])
    def test_every_pair_of_bytes(self, dtype):
        x, y = np.indices((256, 256)).astype(dtype)
        sizes, references = np.abs(x.astype(int) - y), np.abs(y.astype(int))
        for options, passes in [
            ({}, sizes == 0),
            ({"atol": 2}, sizes <= 2),
            ({"atol": 2.5, "ulp": 9}, sizes <= 2),
            ({"atol": 1, "rtol": 0.25}, 4 * sizes <= 4 + references),
            ({"rtol": 0.3}, (10 * sizes < 3 * references) | (sizes == 0)),  # it is below 3/10
            ({"atol": np.arange(256.0)}, sizes <= np.arange(256)),
        ]:
            assert assert_blocks_change_nothing(x, y, **options).mismatches == (~passes).sum()
            assert_blocks_change_nothing(x.T, y.T, **options)

    def test_the_extremes_of_bytes(self):
        for x, y in (np.uint8([255, 1]), np.uint8([255, 255]), np.int8([127, -128])):
            assert_blocks_change_nothing(np.full(3 * BLOCK, x), np.full(3 * BLOCK, y))

    def test_the_extremes_of_integers(self):
        x = np.random.default_rng(0).integers(2**31 - 9, 2**31, BLOCK).astype("i4")
        assert assert_blocks_change_nothing(x, ~x).max_abs_diff == 2**32 - 1
        assert_blocks_change_nothing(x, x - 1)

    @pytest.mark.parametrize("power", [42, 43, 44, 50])
    def test_an_odd_integer_beside_a_large_float(self, power):
        x, y = np.full(BLOCK, 2**31 - 1, "i4"), np.full(BLOCK, 2.0**power, "f4")
        sums = tally_of(assert_blocks_change_nothing(x, y)).sums
        assert sums.distances == BLOCK * (2**power - 2**31 + 1)

    def test_the_earliest_of_equals_is_named_in_any_order_of_memory(self):
        x, y = np.round(ordinary("float32", (2, 300, 200))).clip(-1, 1)
        for sides in ((x, y), (x.T, y.T), (x[::-1], y[::-1])):
            result = assert_blocks_change_nothing(*sides)
            sizes = np.abs(sides[0] - sides[1])
            assert result.max_abs_diff_index == np.unravel_index(sizes.argmax(), sizes.shape)

    @pytest.mark.parametrize("shape", [(40,), (40, 200)])
    def test_what_a_mask_leaves_out_counts_in_nothing(self, shape):
        (x, y), mask = ordinary("float32", (2, 40, 200)), ordinary("float32", shape) > -1.5
        x[~mask] = 1e30
        assert assert_blocks_change_nothing(x, y, mask=mask).max_abs_diff < 10


@pytest.mark.parametrize(("x", "y"), dtype_pairs([*BLOCK_PAIRS, ("float32", "float64")]))
def test_widening_changes_nothing(monkeypatch, x, y):
    cases = [
        np.broadcast_arrays(edge_values(x)[:, None], edge_values(y)),
        (random_bits(x, 300), random_bits(y, 300, 1)),
        (ordinary(x, 300), ordinary(y, 300, 1)),
        *((a[None], e[None]) for a in edge_values(x)[::3] for e in edge_values(y)[::3]),
    ]
    declared, declare = [], operations.figures
    monkeypatch.setattr(operations, "figures", lambda *a: declared.append(a[:2]) or declare(*a))
    widened = [everything(syclops.compare(*sides)) for sides in cases]
    if select_device(None).reads_host and not {x, y} & {"int64", "uint64"}:
        assert set(declared) == {(FLOAT64, FLOAT64)}
    monkeypatch.setattr(judge, "MOST_WIDENED", 0)
    assert widened == [everything(syclops.compare(*sides)) for sides in cases]
    assert [dtype.name for dtype in declared[-1]] == [x, y]


def many_pairs():
    """Several of each size, in other shapes and layouts, of which every fifth is wrong."""
    shapes = [(), (1,), (7,), (6, 4), (24,), (2, 3, 4), (16, 9), (3, 500), (0,), (40_000,)]
    actual, expected = {}, {}
    for i in range(60):
        dtype = "int32" if i % 7 == 0 else "float32"
        y = np.asarray(ordinary(dtype, shapes[i % len(shapes)], i))
        y = np.asarray(y * np.float32(1e-6)) if i % 7 == 1 else y
        x = y.copy("F")
        if i % 5 == i // 12 and x.size:
            x.flat[i % x.size] = (
                np.nan if i % 7 == 3 else x.flat[i % x.size] * 2 + (dtype == "int32")
            )
        actual[f"t{i}"], expected[f"t{i}"] = x, y
    return actual, expected


@pytest.mark.parametrize("most_rows", [2, 512])
def test_stacked_pairs_are_judged_as_if_alone(device, monkeypatch, most_rows):
    monkeypatch.setattr(stacks, "_MOST_ROWS", most_rows)
    actual, expected = many_pairs()
    report = syclops.compare_all(actual, expected, overrides={"t1?": {"rtol": 2}})
    assert 5 < len(report.failures) < 12
    for name, result in report.items():
        # A glob that takes floats spares the integers beside them.
        is_loosened = (
            len(name) == 3
            and name[1] == "1"
            and not all(each[name].dtype.kind in "biu" for each in (actual, expected))
        )
        options = {"rtol": 2} if is_loosened else {}
        assert everything(result) == everything(
            syclops.compare(actual[name], expected[name], **options)
        )


def test_a_stacked_pair_has_its_correlation():
    actual, expected = ordinary("float32", (2, 3, 50))
    report = syclops.compare_all([*actual], [*expected], figures="correlation")
    alone = [syclops.compare(*sides, figures="correlation") for sides in zip(actual, expected)]
    assert [*map(everything, report.values())] == [*map(everything, alone)]


def test_one_wrong_element_in_a_stack_fails_assert_close(device, monkeypatch):
    monkeypatch.setattr(syclops.Report, "findings", ())  # they would cost many compiles
    actual, expected = many_pairs()
    syclops.assert_close(expected, expected)
    wrong = syclops.compare_all(actual, expected).failures
    assert wrong
    for name in wrong:
        with pytest.raises(AssertionError, match=name):
            syclops.assert_close({**expected, name: actual[name]}, expected)


def test_a_thousand_small_pairs_take_a_few_launches(launches):
    tensors = dict(enumerate(ordinary("float32", (1000, 50))))
    assert len(syclops.compare_all(tensors, tensors)) == 1000
    assert 1 <= len(launches) <= 2
