"""`check` finds faults, raises no false alarm, and gives inputs and lines that show them again."""

import math
import pickle
import re
from functools import partial

import dpnp
import numpy as np
import pytest
import torch

import syclops as S
from syclops.checking.answers.operations import OPERATIONS
from syclops.checking.inputs.plan import LENGTHS
from tests import shared
from tests.kernels import plain
from tests.kernels.classics import classics
from tests.kernels.honest import HONEST
from tests.kernels.ours import check_against_itself
from tests.kernels.plain import kernel, pasted
from tests.kernels.planted import PLANTED, as_if_contiguous, truncating

BUGS = {f"{family}, {name}": bug for family, bugs in PLANTED.items() for name, bug in bugs.items()}
del BUGS["convolution, a truncating store"]  # it takes twenty seconds, and `make ports` has it


def found(function, like, **options):
    with pytest.raises(S.Counterexample) as raised:
        S.check(function, like, **options)
    return raised.value


def run_lines(counterexample, function):
    name = re.match(r"[\w ]+: (\S+) is not like", str(counterexample))[1]
    with np.errstate(all="ignore"):
        exec(pasted(counterexample), {name: function, "counterexample": counterexample})


def assert_is_found_and_shown(bug, **options):
    counterexample = found(bug.function, bug.like, **bug.options, **options)
    with pytest.raises((AssertionError, pytest.fail.Exception)):
        run_lines(counterexample, bug.function)
    return counterexample


def inputs_of(like, right, **options):
    """Every input that a function is given."""
    seen = []

    def watched(x):
        seen.append(x)
        return right(x)

    S.check(watched, like, **options)
    return seen


@pytest.mark.parametrize("name", classics(np))
@pytest.mark.parametrize("library", [np, dpnp], ids=["numpy", "dpnp"])
def test_the_five_faults(library, name):
    counterexample = assert_is_found_and_shown(classics(library)[name], library=library.__name__)
    assert all(x.size <= 4 for x in counterexample.inputs)


@pytest.mark.parametrize("name", BUGS)
def test_planted_bugs(name):
    assert_is_found_and_shown(BUGS[name])


@pytest.mark.parametrize("name", HONEST)
def test_honest_functions(name):
    HONEST[name].check()


@pytest.mark.parametrize("function", OPERATIONS, ids=lambda function: function.__name__)
def test_syclops_is_like_itself(function):
    """Long inputs would compile many more kernels. `make ports` has those."""
    slots = [slot for slot in OPERATIONS[function].slots if not slot.is_optional]
    short = {"m k": "2 3", "k n": "3 2", "n": "5", "s+1": "3"}
    shapes = ", ".join(short.get(slot.shape, "2 3") for slot in slots)
    check_against_itself(function, "float32", shapes=None if shared.FULL else shapes)


def test_every_array_function_has_a_row():
    others = {"asarray", "get_queue", "identity", "pack_shape", "unpack_shape", "check"}
    others |= {"assert_close", "compare", "compare_all", "diagnose"}
    functions = {name for name in S.__all__ if name.islower()} - others
    assert functions == {function.__name__ for function in OPERATIONS}


def test_on_each_device(device):
    options = {"shapes": "3, 3", "dtypes": "int32", "library": "dpnp"}
    S.check(S.abs_diff, S.abs_diff, **options)
    assert found(lambda a, b: abs(a - b), S.abs_diff, **options).kind == "wrong value"
    S.check(np.sum, S.sum, shapes="3")
    assert found(lambda x: x[:2].sum(), S.sum, shapes="3").kind == "wrong value"


def raising(x):
    if len(x) == 33:
        raise RuntimeError("no such tile\x1b[2J")
    return np.exp(x)


def writing_past_the_end(x):
    np.lib.stride_tricks.as_strided(x, (len(x) + 1,))[-1] = 5
    return np.exp(x)


def flipping(x, calls=[]):  # noqa: B006
    calls.append(None)
    return (
        np.nextafter(np.exp(x), np.float32(np.inf)) if len(calls) % 2 and x.size == 5 else np.exp(x)
    )


KINDS = {
    "raises": kernel(raising, S.exp),
    "wrong shape": kernel(lambda x: np.exp(x)[None], S.exp),
    "returns no array": kernel(lambda x: None, S.exp),
    "changes an input": kernel(writing_past_the_end, S.exp, shapes="n"),
    "does not raise": kernel(lambda x: x.argmax() if x.size else -1, S.argmax),
    "inaccurate": kernel(lambda x: np.tanh(x) * np.float32(1.0001), S.tanh),
    "biased": kernel(lambda x: np.nextafter(S.sqrt(x), np.float32(9)), S.sqrt, domain=(1, 9)),
    "sign of zero": kernel(lambda x: S.max(x) + np.float32(0), S.max, domain="all"),
    "rerun": kernel(flipping, S.exp, same_bits="rerun", domain=(-9, 9)),
    "layout": kernel(lambda x: x.sum(), S.sum, same_bits="layout"),
    "batch": kernel(
        lambda x: x.sum(1) if len(x) > 1 else x[:, ::-1].copy().sum(1),
        partial(S.sum, axis=1),
        same_bits=["batch"],
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_fault(kind):
    function, like, options = KINDS[kind]
    counterexample = found(function, like, **options)
    assert counterexample.kind == kind
    assert str(counterexample).startswith(f"{kind}: ")
    assert "\x1b" not in str(counterexample)
    with pytest.raises(
        RuntimeError if kind == "raises" else (AssertionError, pytest.fail.Exception)
    ):
        run_lines(counterexample, function)


@pytest.mark.parametrize(
    ("bug", "mended"),
    [
        (BUGS["softmax, no maximum taken off"], plain.softmax),
        (BUGS["sums, a read past the end"], np.sum),
        (BUGS["matmul, ignored strides"], np.matmul),
        (BUGS["exp, a truncating store"], plain.widened(np.exp)),
        (KINDS["changes an input"], np.exp),
        (KINDS["layout"], S.sum),
        (kernel(lambda x: np.exp(x) * 2, S.exp, ulp=2.5), S.exp),
        (kernel(lambda x: x.exp() * 2, S.exp, library="torch", dtypes="bfloat16"), torch.exp),
        (kernel(lambda x: x.flatten()[0], S.max, library="torch", shapes="m n"), torch.max),
    ],
)
def test_the_lines_pass_once_the_function_is_mended(bug, mended):
    run_lines(assert_is_found_and_shown(bug), mended)


def test_a_wrong_value_comes_before_an_inaccurate_one():
    def both(x):
        return np.where(x < -50, 1, np.tanh(x) * np.float32(1.0001))

    counterexample = found(both, S.tanh)
    assert (counterexample.kind, counterexample.inputs[0].tolist()) == ("wrong value", [-100])


def test_the_inputs_keep_the_layout_that_shows_the_fault():
    counterexample = found(lambda x: as_if_contiguous(x).sum(), S.sum)
    (x,) = counterexample.inputs
    assert as_if_contiguous(x).sum() != x.sum()
    assert "as a strided view" in str(counterexample)


def test_a_counterexample_can_be_pickled():
    counterexample = found(np.nansum, S.sum)
    copy = pickle.loads(pickle.dumps(counterexample))
    assert (str(copy), copy.kind, repr(copy.inputs)) == (
        str(counterexample),
        "wrong value",
        "(array([nan], dtype=float32),)",
    )


def test_one_seed_gives_one_outcome():
    def text(seed):
        return str(found(truncating(np.sum), S.sum, dtypes="float16", seed=seed))

    assert text(1) == text(1) != text(2)


def test_what_the_inputs_cover():
    seen = inputs_of(S.max, np.max)
    vectors = [x for x in seen if x.ndim == 1]
    assert {len(x) for x in vectors} >= {0, 1, 65_535, 65_536, 65_537, 70_001, *LENGTHS}
    assert {x.strides for x in vectors} >= {(4,), (8,), (-4,)}
    assert any(x.ndim == 2 and x.flags.f_contiguous and min(x.shape) > 1 for x in seen)
    for edge in (np.inf, -np.inf, np.finfo("float32").max, np.float32(1e-45)):
        assert any(x.tolist() == [edge] for x in vectors)
        assert any(len(x) > 2 and (x == edge).all() for x in vectors)
        assert any(
            len(x) > 2 and np.flatnonzero(x == edge).tolist() == [len(x) - 1] for x in vectors
        )


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        ("float32", 0.1, 0.7),
        ("float16", 1, math.inf),
        ("int64", -3, 2**62 + 1),
        ("uint8", 2.5, 7.5),
    ],
)
def test_a_range_holds_every_value_and_its_ends_are_tried(dtype, low, high):
    seen = inputs_of(S.max, np.max, dtypes=dtype, domain=(low, high))
    least = min(x.min().item() for x in seen if x.size)
    greatest = max(x.max().item() for x in seen if x.size)
    assert low <= least <= low + 0.5
    assert high - 0.5 <= greatest <= high


@pytest.mark.parametrize(
    ("function", "like"),
    [
        (np.linalg.norm, S.norm),
        (plain.softmax, S.softmax),
        (np.max, S.max),
        (np.argmin, S.argmin),
        (np.sum, S.sum),
    ],
)
def test_the_whole_domain_excuses_nothing(function, like):
    S.check(function, like)
    found(function, like, domain="all")


def test_ulp_replaces_the_bound():
    def sloppy(x):
        return S.tanh(x) * np.float32(1 + 2**-17)

    S.check(sloppy, S.tanh, ulp=130)
    assert found(sloppy, S.tanh, ulp=60).kind == "inaccurate"
    S.check(S.tanh, S.tanh, ulp=0.5)
    found(np.tanh, S.tanh, ulp=0)


def test_a_narrower_result_gets_no_wider_bound():
    found(lambda x: np.tanh(x).astype("float16"), S.tanh)
    found(lambda x: np.tanh(x).astype("float16"), np.tanh, shapes="n")
    S.check(lambda x: np.tanh(x.astype("float64")), S.tanh)


def test_each_of_several_dtypes_is_tried():
    counterexample = found(lambda a, b: abs(a - b), S.abs_diff, dtypes=[np.float32, torch.uint8])
    assert counterexample.inputs[0].dtype == np.uint8


def test_a_function_may_turn_matrices_down_but_not_get_them_wrong():
    S.check(lambda x: sum(x.tolist(), 0), S.sum, dtypes="int32")
    assert found(lambda x: x.view(-1).sum(), S.sum, library="torch").kind == "raises"
    by_length = found(lambda x: x.sum() / len(x), S.mean)
    assert 'give shapes="n"' in str(by_length)
    S.check(lambda x: x.sum() / len(x), S.mean, shapes="n")


def test_a_fault_on_a_matrix_that_was_only_probed_is_kept():
    assert found(lambda x: x.sum() + (x.shape == (129, 5)) * 50, S.sum).inputs[0].shape == (129, 5)


@pytest.mark.parametrize("refused", [(3, 4), (8, 6), (129, 5)])
def test_a_function_that_takes_some_matrices_must_take_all(refused):
    def total(x):
        if x.shape == refused:
            raise IndexError("out of bounds")
        return x.sum()

    counterexample = found(total, S.sum)
    assert (counterexample.kind, counterexample.inputs[0].shape) == ("raises", refused)
    assert 'give shapes="n"' in str(counterexample)


def tiled_product(a, b, side=128):
    rows, columns = (-(-length // side) for length in (len(a), b.shape[1]))
    product = np.zeros((len(a), b.shape[1]), a.dtype)
    for number in range(rows * columns):
        i, j = number % rows * side, number % columns * side  # it should be number // rows
        product[i : i + side, j : j + side] = a[i : i + side] @ b[:, j : j + side]
    return product


def in_two_stages(reduce, second_stage):
    def function(x):
        return second_stage([reduce(x[at : at + 16_384]) for at in range(0, len(x), 16_384)])

    return lambda x: function(x) if len(x) > 16_384 else reduce(x)


def split_logsumexp(x):
    parts = [np.log(np.exp(p - p.max()).sum()) + p.max() for p in np.array_split(x, 8)]
    return S.logsumexp(parts)


def maxima_of_groups(x, most=None):
    maxima = np.zeros(len(x) // 96, x.dtype)
    maxima[:most] = x.reshape(-1, 96).max(1)[:most]
    return maxima


def cross_entropy(x):
    return np.log(np.exp(x).sum(-1)) - x[:, 0]


ONLY_WHEN_LARGE = {
    "tiles numbered wrongly": kernel(tiled_product, S.matmul),
    "a path for whole tiles": kernel(
        lambda a, b: (
            a @ b if any(n % 128 for n in (*a.shape, *b.shape)) else a[:, -128:] @ b[-128:]
        ),
        S.matmul,
    ),
    "a split that reaches only the first rows": kernel(
        lambda x: x[:, :4096].sum(1) + np.where(np.arange(len(x)) < 8, x[:, 4096:].sum(1), 0),
        partial(S.sum, axis=1),
    ),
    "a second stage from zero": kernel(in_two_stages(np.max, partial(np.max, initial=0)), S.max),
    "a second stage that drops NaN": kernel(in_two_stages(np.max, np.nanmax), S.max, shapes="n"),
    "a block that is all padding": kernel(
        lambda x: split_logsumexp(x) if len(x) > 8192 else S.logsumexp(x), S.logsumexp, shapes="n"
    ),
    "an int32 accumulator": kernel(
        lambda x, y: (x.astype("i4") * y).sum(dtype="i4"), S.dot, dtypes="uint8", shapes="n, n"
    ),
    "a reference that reshapes": kernel(
        partial(maxima_of_groups, most=8), maxima_of_groups, shapes="n"
    ),
    "a finite result where the reference overflows": kernel(
        lambda x: np.nan_to_num(cross_entropy(x), posinf=0),
        cross_entropy,
        shapes="m n",
        domain=(-20, 200),
    ),
}


@pytest.mark.parametrize("name", ONLY_WHEN_LARGE)
def test_faults_that_need_large_inputs(name):
    function, like, options = ONLY_WHEN_LARGE[name]
    assert found(function, like, **options).kind == "wrong value"


def test_operands_that_the_partial_has_fixed():
    weight = np.linspace(-1, 2, 12, dtype="float32")
    like = partial(S.layer_norm, weight=weight, bias=0.5)
    S.check(lambda x: plain.layer_norm(x, weight, 0.5), like)
    assert found(lambda x: plain.layer_norm(x, weight), like).inputs[0].shape == (1, 12)
    S.check(lambda y: abs(y - 3), partial(S.abs_diff, 3))


def test_segments_and_groups():
    def segment_sum(x, offsets):
        return np.array([x[start:stop].sum() for start, stop in zip(offsets, offsets[1:])], x.dtype)  # noqa: RUF007

    def group_max(x, labels, initial=-np.inf):
        return np.array([x[labels == group].max(initial=initial) for group in range(3)])

    S.check(segment_sum, S.segment_sum, shapes="n, 6")
    found(lambda x, offsets: np.add.reduceat(np.append(x, 0), offsets[:-1]), S.segment_sum)
    S.check(group_max, partial(S.group_max, num_groups=3))
    found(partial(group_max, initial=0), partial(S.group_max, num_groups=3))


def test_offsets_that_leave_elements_out():
    def to_the_end(x, offsets):
        return S.segment_max(x, np.append(offsets[:-1], len(x)))

    S.check(to_the_end, S.segment_max)
    x, offsets = found(to_the_end, S.segment_max, domain="all").inputs
    assert offsets[-1] < len(x) <= 2


def test_a_range_is_suggested_only_for_an_infinite_input():
    assert "domain=(" in str(found(lambda x: np.tanh(x) + (x - x), S.tanh))
    assert "domain=(" not in str(found(np.sin, S.tanh))


@pytest.mark.parametrize(
    ("arguments", "options", "error", "words"),
    [
        ((np.exp, "exp"), {}, TypeError, "like must be a function, not str"),
        ((np.exp, np.exp), {}, TypeError, "np.exp, which is not one of syclops's"),
        ((np.exp, S.compare), {}, TypeError, "syclops.compare, which is not one"),
        ((np.exp, S.cast), {}, TypeError, "like needs dtype"),
        ((np.sum, partial(S.sum, dim=0)), {}, TypeError, "unexpected keyword argument 'dim'"),
        ((np.sum, partial(S.norm, ord=3)), {}, ValueError, "ord must be"),
        ((lambda x: x, S.abs_diff), {}, TypeError, r"cannot be called with \(x, y\)"),
        ((np.exp, S.exp), {"shapes": "n, n"}, ValueError, "shapes has 2 operands"),
        ((np.exp, S.exp), {"shapes": "n-1"}, ValueError, "the axis 'n-1'"),
        ((np.exp, S.exp), {"shapes": "n,"}, ValueError, "no axes"),
        ((np.exp, S.exp), {"shapes": (3, 4)}, TypeError, "must be a string"),
        ((np.exp, S.exp), {"shapes": "4096 4096"}, ValueError, "shorten the fixed axes"),
        ((np.matmul, S.matmul), {"shapes": "m k, j n"}, ValueError, "like takes none of"),
        ((plain.attention,) * 2, {"shapes": "n d, m e, m d"}, ValueError, "like takes none of"),
        ((plain.attention,) * 2, {"shapes": "n d, m d"}, TypeError, "argument: 'v'"),
        ((np.exp, lambda x: None), {"shapes": "n"}, TypeError, "like must return one array"),
        ((np.exp, lambda x: x * np.nan), {"shapes": "n"}, ValueError, "no finite value"),
        ((np.sin, np.sin), {"shapes": "n", "domain": (1e20, 1e30)}, ValueError, "nothing of this"),
        ((np.exp, S.rms_norm), {"domain": (1e20, 1e30)}, ValueError, "nothing of this"),
        ((np.exp, S.norm), {"domain": (-1e30, -1e20)}, ValueError, "nothing of this"),
        ((np.exp, S.softmax), {"shapes": "8 n", "same_bits": "batch"}, ValueError, "names no axis"),
        ((np.sort, np.sort), {"shapes": "n", "same_bits": "batch"}, ValueError, "names no axis"),
        ((np.exp, S.exp), {"seed": None}, ValueError, "seed must be"),
        ((np.exp, S.exp), {"dtypes": ()}, ValueError, "dtypes is empty"),
        ((np.exp, S.exp), {"dtypes": "complex64"}, TypeError, "not supported"),
        ((np.exp, S.exp), {"dtypes": "bfloat16", "library": "dpnp"}, ValueError, "no bfloat16"),
        ((np.exp, S.exp), {"domain": "any"}, ValueError, "domain must be"),
        ((np.exp, S.exp), {"domain": (2, 1)}, ValueError, "low <= high"),
        ((np.exp, S.exp), {"domain": (0.2, 0.8), "dtypes": "int8"}, ValueError, "no finite value"),
        ((np.exp, S.exp), {"library": "jax"}, ValueError, "library must be"),
        ((np.exp, S.exp), {"same_bits": "threads"}, ValueError, "same_bits must be"),
        ((np.exp, S.exp), {"ulp": -1}, ValueError, "ulp must be"),
        ((np.exp, S.exp), {"device": "level_zero:gpu:99"}, S.DeviceError, "no SYCL device"),
    ],
)
def test_a_wrong_argument_is_named(arguments, options, error, words):
    with pytest.raises(error, match=words):
        S.check(*arguments, **options)
