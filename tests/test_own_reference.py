"""`check` against a reference that the user wrote."""

from functools import partial

import numpy as np
import pytest
import torch

import syclops as S
from tests.kernels import plain
from tests.test_check import found, inputs_of


def log_softmax(x):
    shifted = x - x.max(1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(1, keepdims=True))


def is_sorted(x):
    return (x[1:] >= x[:-1]).all()


class TestOwnReference:
    @pytest.mark.parametrize(
        ("like", "shapes"),
        [
            (np.prod, "n"),
            (np.any, "n"),
            (lambda x: np.isfinite(x).all(), "n"),
            (lambda a, b: (a == b).all(), "n, n"),
        ],
    )
    def test_a_lost_tail_where_the_first_values_mostly_decide(self, like, shapes):
        def whole_blocks(*operands):
            return like(*(x[: len(x) // 1024 * 1024 or None] for x in operands))

        S.check(like, like, shapes=shapes)
        found(whole_blocks, like, shapes=shapes)

    def test_a_first_block_that_is_all_masked_beside_a_label_that_is_not(self):
        def loss(x):
            return -log_softmax(x)[np.arange(len(x)), np.arange(len(x)) * 7 % x.shape[1]]

        def online(x):
            first_block = x[:, :128].max(1) if x.shape[1] > 128 else 0
            return loss(x) + (first_block - first_block)

        S.check(loss, loss, shapes="m n")
        found(online, loss, shapes="m n")

    @pytest.mark.parametrize("seed", range(2))
    def test_tiny_inputs_whose_roundings_in_a_sum_with_one_cancel(self, seed):
        def divergence(a, b, logs=log_softmax):
            return (np.exp(logs(a)) * (logs(a) - logs(b))).sum(1)

        def torchs(x):
            return torch.from_numpy(x.copy()).log_softmax(1).numpy()

        S.check(partial(divergence, logs=torchs), divergence, shapes="m n, m n", seed=seed * 2)

    def test_blocks_that_are_not_compared_with_each_other(self):
        def by_blocks(x):
            return all(is_sorted(x[start : start + 256]) for start in range(0, len(x), 256))

        found(by_blocks, is_sorted, shapes="n")

    def test_integers_must_be_exact(self):
        def midpoint(a, b):
            return (a + b) // 2

        found(midpoint, midpoint, shapes="n, n", dtypes="int32")
        S.check(lambda a, b: (a & b) + ((a ^ b) >> 1), midpoint, shapes="n, n", dtypes="int32")

    @pytest.mark.parametrize("library", ["numpy", "torch"])
    def test_integers_are_not_rounded_on_the_way(self, library):
        def product(x, y, dtype):
            return np.asarray(x).astype(dtype) * np.asarray(y).astype(dtype) % 12289

        def like(x, y):
            return x * y % 12289

        options = {"shapes": "n, n", "dtypes": "int32", "library": library}
        S.check(partial(product, dtype="int64"), like, **options)
        with pytest.raises(S.Counterexample):
            S.check(partial(product, dtype="float64"), like, **options)

    def test_a_like_that_may_have_wrapped_is_not_trusted(self):
        def like(x):
            return x * x * x.clone() % 12289

        def wrapping(x):
            return like(x.long())

        with pytest.raises(ValueError, match="other answers in float64 than in int64"):
            S.check(wrapping, like, shapes="n", dtypes="int32", library="torch")

    def test_64_bit_integers_neither_round_nor_wrap(self):
        def remainder(x, y):
            return x * y % 12289

        options = {"shapes": "n, n", "dtypes": "int64"}
        S.check(lambda x, y: remainder(x % 12289, y % 12289), remainder, **options)
        found(remainder, remainder, **options)
        with pytest.raises(ValueError, match="other answers in float64 than in int64"):
            S.check(remainder, lambda x, y: remainder(x.long(), y), library="torch", **options)

    @pytest.mark.parametrize("shapes", ["n", "n 64", "n d"])
    def test_a_grid_that_is_too_small_for_a_real_layer(self, shapes):
        def relu(x):
            return np.maximum(x, 0)

        def with_a_capped_grid(x):
            return relu(x) * (np.arange(x.size).reshape(x.shape) < 1024 * 256)

        with pytest.raises(S.Counterexample, match="wrong value") as caught:
            S.check(with_a_capped_grid, relu, shapes=shapes)
        assert caught.value.inputs[0].size > 1024 * 256

    def test_a_16_bit_kernel_may_err_as_its_like_does_in_float32(self):
        def divergence(a, b):
            logs = [x - np.log(np.exp(x).sum(-1, keepdims=True)) for x in (a, b)]
            return (np.exp(logs[0]) * (logs[0] - logs[1])).sum(-1)

        def kernel(a, b):
            return divergence(a.astype("float32"), b.astype("float32")).astype(a.dtype)

        S.check(kernel, divergence, shapes="n 4, n 4", dtypes="float16", domain=(-4, 4))

    @pytest.mark.parametrize(
        ("kernel", "like", "shapes"),
        [
            (lambda a, b: np.maximum(a, b) + np.log1p(np.exp(-abs(a - b))), np.logaddexp, "n, n"),
            (lambda x: np.where(x == 0, np.nan, np.log(x)), np.log, "n"),
            (lambda x: np.where(np.isinf(x), -x, x), np.positive, "n"),
        ],
    )
    def test_an_infinity_that_is_the_answer_must_be_given(self, kernel, like, shapes):
        with pytest.raises(S.Counterexample, match=r"expected -?inf"):
            S.check(kernel, like, shapes=shapes)

    def test_an_axis_with_a_least_length_is_never_shorter(self):
        def box(x):
            assert len(x) >= 3
            return x[2:] + x[1:-1] + x[:-2]

        S.check(box, lambda x: np.convolve(x, np.ones(3), "valid"), shapes="n+2")

    def test_a_filter_may_not_err_as_a_long_sum_does(self):
        def difference(x):
            return x[1:] - x[:-1]

        def coarse_if_long(x):
            return difference(x) * np.float32(1.001 if len(x) > 10_000 else 1)

        with pytest.raises(S.Counterexample, match="inaccurate"):
            S.check(coarse_if_long, difference, shapes="n+1")

    @pytest.mark.parametrize("domain", [(0, 1), (-10, 10)])
    def test_values_that_are_close_together_in_a_narrow_domain(self, domain):
        def one_pass(x):
            return (x * x).mean(-1) - x.mean(-1) ** 2

        found(one_pass, lambda x: x.var(-1), shapes="m 8", domain=domain)

    def test_a_swallowed_nan_is_found(self):
        counterexample = found(lambda x: np.fmax(x, 0), lambda x: np.maximum(x, 0), shapes="n")
        assert np.isnan(counterexample.inputs[0]).all()

    def test_a_threshold_that_is_too_low(self):
        def softplus(x, threshold=20):
            return np.where(x > threshold, x, np.log1p(np.exp(x)))

        found(partial(softplus, threshold=10), softplus, shapes="n")

    def test_bit_operations_run_in_int64(self):
        S.check(lambda x: x % 16, lambda x: x & 15, shapes="n", dtypes="uint8")
        found(lambda x: x % 15, lambda x: x & 15, shapes="n", dtypes="uint8")

    @pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
    def test_the_answer_right_on_a_step_is_definite(self, dtype):
        options = {"shapes": "n", "dtypes": dtype}
        found(lambda x: np.trunc(x) - (x < 0), np.floor, **options)
        found(lambda x: np.trunc(x + np.copysign(0.5, x)), np.rint, domain=(-99, 99), **options)
        found(lambda x: len(x) - 1 - x[::-1].argmax(), np.argmax, **options)

    def test_near_a_step_either_side_passes(self):
        options = {"shapes": "n", "domain": (-1e4, 1e4)}
        for dtype in ("float32", "int32"):
            S.check(
                lambda x, dtype=dtype: np.rint(x * np.float32(1 / 0.0123)).astype(dtype),
                lambda x, dtype=dtype: np.rint(x / 0.0123).astype(dtype),
                **options,
            )

    def test_its_own_overflow_in_16_bits_excuses_nothing(self):
        def rms_norm(x):
            return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-3)

        found(rms_norm, rms_norm, shapes="m n", dtypes="float16")
        S.check(plain.widened(rms_norm), rms_norm, shapes="m n", dtypes="float16")

    def test_a_result_whose_length_depends_on_the_values(self):
        S.check(lambda x: x[x > 0], lambda x: x[x > 0], shapes="n")
        assert found(lambda x: x[x >= 0], lambda x: x[x > 0], shapes="n").kind == "wrong shape"

    def test_a_function_may_be_better_than_it(self):
        S.check(lambda x: np.logaddexp(0, x), lambda x: np.log(1 + np.exp(x)), shapes="n")

    def test_shapes_that_it_refuses_are_left_out(self):
        S.check(plain.rope, plain.rope, shapes="n d")
        found(lambda x: plain.rope(x[:, ::-1]), plain.rope, shapes="n d")

    def test_values_that_it_refuses_must_be_refused(self):
        def checked_root(x):
            if (x < 0).any():
                raise ValueError("negative")
            return np.sqrt(x)

        assert found(np.sqrt, checked_root, shapes="n").kind == "does not raise"

    @pytest.mark.parametrize("library", ["dpnp", "torch"])
    def test_it_may_be_in_numpy(self, library):
        def like(x):
            return x.astype(x.dtype) * 3

        S.check(lambda x: x + x + x, like, shapes="3", library=library)
        found(lambda x: x + x, like, shapes="3", library=library)

    @pytest.mark.parametrize("library", ["numpy", "torch"])
    def test_quadratic_work_is_kept_short(self, library):
        def pairs(x):
            return abs(x[:, None] - x).sum(1)

        lengths = [len(x) for x in inputs_of(pairs, pairs, shapes="n", library=library)]
        assert max(lengths) == 2048
