// The unary functions in pairs. docs/proofs.md, "Unary functions in pairs".
//
// Each gives its value at any x, but may clear lanes in `settled` that it leaves to the wide
// evaluator. Each is within PAIR_ERROR, or is clamped where that cannot change its rounding.
#include "functions/pair_exp_log.cl"
#if HAS_PAIR_PATH

#define PAIR_ERROR (REAL_BITS == 64 ? 0x1p-69f : 0x1p-40f)
// Beside 1, a value below two to this power is lost even in a pair.
#define NEGLIGIBLE_POWER (-2 * REAL_DIGITS - 8)

constant real PI_REALS[] = {PI_PARTS};
constant real SIXTH_REALS[] = {SIXTH_PARTS};
constant real GATE_LINEAR_REALS[] = {GATE_LINEAR_PARTS};
constant real GATE_CUBIC_REALS[] = {GATE_CUBIC_PARTS};
constant real SINE_SERIES[] = {SINE_VALUES};

INLINE Pair constant_pair(constant real *parts) { return pair_of(parts[0], parts[1]); }

INLINE vreal within(vreal x, real bound) { return at_most(at_least(x, -bound), bound); }

INLINE Pair with_sign_of(vreal x, Pair size) { return scaled_pair(size, copysign((vreal)1, x)); }

// In these lanes the result is a real that the formula does not give.
INLINE Scaled except_where(vpower lanes, vreal value, Scaled others) {
    return (Scaled){either_pair(lanes, pair_of(value, 0), others.pair), others.power & ~lanes};
}

INLINE Scaled exp_in_pairs(vreal x) { return pair_exp(pair_of(within(x, EXP_REACH), 0), false); }

// A positive x as a normal real, and the power of two that it then lacks.
INLINE vreal made_normal(vreal x, vpower *power) {
    vpower is_subnormal = x < power_of_two(LOWEST_NORMAL_POWER);
    *power = is_subnormal & -64;
    return is_subnormal ? x * power_of_two(64) : x;
}

INLINE vpower is_positive_and_finite(vreal x) { return (x > 0) & (x <= REAL_MAX); }

INLINE Scaled log_in_pairs(vreal x) {
    vpower lacking;
    vreal normal = made_normal(x, &lacking);
    vpower power = nearest_power(normal);
    Pair value = pair_log_of_parts(power + lacking, pair_of(without_power(normal, power) - 1, 0));
    vreal edge = x == 0 ? (vreal)-INFINITY : x < 0 ? (vreal)NAN : x;
    return except_where(~is_positive_and_finite(x), edge, unscaled(value));
}

// The root of x, or its reciprocal.
INLINE Scaled root_in_pairs(vreal x, bool is_reciprocal) {
    vpower lacking;
    vreal normal = made_normal(x, &lacking);
    vpower even_power = nearest_power(normal) & ~1;
    vreal reduced = without_power(normal, even_power);
    Pair root = pair_reciprocal_root(pair_of(reduced, 0));
    vpower power = (even_power + lacking) >> 1;
    Scaled value = {root, -power};
    if (!is_reciprocal) value = (Scaled){pair_times_real(root, reduced), power};
    vreal edge = x;
    if (is_reciprocal) edge = x == 0 ? copysign((vreal)INFINITY, x) : x > 0 ? (vreal)0 : x;
    return except_where(~is_positive_and_finite(x), x < 0 ? (vreal)NAN : edge, value);
}

INLINE Scaled sine_in_pairs(vreal x, bool is_cosine, vmask *settled) {
    // x is half_turns * pi + r, where half_turns * pi is the nearest zero of the function. So the
    // result is sin r, negated if the integer in the low bits of `shifted` is odd.
    real offset = is_cosine ? 0.5f : 0;
    vreal shifted = fma(x, (vreal)((real)1 / PI_REALS[0]), (vreal)offset) + REAL_ROUNDER;
    vreal half_turns = shifted - REAL_ROUNDER - offset;
    vreal first = fma(half_turns, (vreal)-PI_REALS[0], x);
    Pair second = product_of(half_turns, -PI_REALS[1]);
    second.low = fma(half_turns, (vreal)-PI_REALS[2], second.low);
    // `first` is exact, unless a small x has met a quarter turn.
    if (is_cosine) second.low += fabs(x) < 1 ? x - fma(half_turns, (vreal)PI_REALS[0], first) : 0;
    Pair r = tidied(pair_plus_real(second, first));
    // In these two cases, three reals' worth of pi leave r too inexact.
    vpower is_huge = (fabs(x) > power_of_two(REAL_DIGITS - 5)) & (fabs(x) <= REAL_MAX);
    vpower is_near_a_zero = fabs(r.high) < fabs(half_turns) * (ROUNDOFF / 2);
    *settled &= MASK(~(is_huge | is_near_a_zero));
    Pair series = sum_series(SINE_SERIES, SINE_TERMS, SINE_PAIRED, pair_times(r, r), true);
    Pair sine = pair_times(series, r);
    vreal sign = AS(real, AS(real_sint, shifted) << (REAL_BITS - 1));
    Scaled value = unscaled(with_sign_of(sign, sine));
    return is_cosine ? value : except_where(x == 0, x, value);
}

// tanh |x| is E / (E + 2), where E is e^2|x| - 1.
INLINE Scaled tanh_in_pairs(vreal x) {
    vreal size = at_most(fabs(x), REAL_BITS == 64 ? 20 : 10);
    Scaled e = reduced_pair_expm1(pair_of(2 * size, 0), false);
    vreal scale = two_to(e.power);
    Pair rise = tidied(pair_plus_real(scaled_pair(e.pair, scale), scale - 1));
    return unscaled(with_sign_of(x, pair_over(rise, pair_plus_real(rise, 2))));
}

// With e = e^-|z|, it is 1 / (1 + e) from zero on, and e / (1 + e) below. For |z| <= EXP_REACH.
INLINE Scaled sigmoid_of_pair(Pair z, bool z_has_low) {
    vpower is_negative = z.high < 0;
    Scaled e = pair_exp(either_pair(is_negative, z, opposite_pair(z)), z_has_low);
    Pair divisor = pair_plus_real(unscaled_down_to(e, NEGLIGIBLE_POWER), 1);
    Pair share = pair_over(either_pair(is_negative, e.pair, pair_of(1, 0)), divisor);
    return (Scaled){share, e.power & is_negative};
}

INLINE Scaled sigmoid_in_pairs(vreal x) {
    return sigmoid_of_pair(pair_of(within(x, EXP_REACH), 0), false);
}

// x times a gate that is 1 from `reach` on, and as good as 0 below -reach.
INLINE Scaled gated(vreal x, real reach, Scaled gate) {
    gate.pair = pair_times_real(gate.pair, at_least(x, -reach));
    return except_where(x > reach, x, gate);
}

INLINE Scaled silu_in_pairs(vreal x) { return gated(x, EXP_REACH, sigmoid_in_pairs(x)); }

INLINE Scaled hardswish_in_pairs(vreal x) {
    Pair gate = pair_times(ordered_sum(3, at_least(x, -3)), constant_pair(SIXTH_REALS));
    return gated(x, 3, unscaled(gate));
}

// The gate's argument errs in proportion to its size, and below zero so does the gate.
#define GELU_TANH_REACH (REAL_BITS == 64 ? 22 : 11)
INLINE Scaled gelu_tanh_in_pairs(vreal x, vreal *error) {
    vreal near = within(x, GELU_TANH_REACH);
    Pair cubic = pair_times(product_of(near, near), constant_pair(GATE_CUBIC_REALS));
    Pair z = pair_times_real(tidied(pair_plus(cubic, constant_pair(GATE_LINEAR_REALS))), near);
    *error = fma(at_most(z.high, 0), (vreal)(-32 * SQUARED_ROUNDOFF), *error);
    return gated(x, GELU_TANH_REACH, sigmoid_of_pair(z, true));
}

#ifdef TABLE_VALUES
constant real TABLE[] = {TABLE_VALUES};

// The function's series around the centre of one row. A NaN has any row, and stays a NaN.
INLINE Pair from_table(vpower row, vreal distance) {
    const int rows = sizeof(TABLE) / sizeof(real) / TABLE_WIDTH;
    VECTOR(uint) offsets = min(CONVERT(uint, row), SPLAT(uint, rows - 1)) * TABLE_WIDTH;
    // Each lane's row is read as whole vectors, and each square of those is then transposed.
    vreal own[TABLE_WIDTH];
#pragma unroll
    for (int first = 0; first < TABLE_WIDTH; first += LANES) {
        vreal *square = own + first;
#pragma unroll
        for (int lane = 0; lane < LANES; lane++)
            square[lane] = VECTOR(vload)(0, TABLE + LANE(uint, offsets, lane) + first);
        TRANSPOSE(vreal, square);
    }
    return sum_lanes_series(own, TABLE_TERMS, TABLE_PAIRED, pair_of(distance, 0), false);
}

INLINE Scaled erf_in_pairs(vreal x) {
    vreal size = at_most(fabs(x), TABLE_END);
    // The last place of this rounder is the step between two centres.
    vreal rounder = REAL_ROUNDER / TABLE_STEPS, shifted = size + rounder;
    vpower row = AS(real_sint, shifted) - AS(real_sint, rounder);
    return unscaled(with_sign_of(x, from_table(row, size - (shifted - rounder))));
}

// The share of a normal distribution that lies beyond t is e^(-t^2 / 2) times the table's function.
INLINE Scaled gelu_in_pairs(vreal x) {
    vreal t = at_most(fabs(x), TABLE_END);
    // The leading bits of 1 + t give the row. Taking a little off keeps t over half of its centre.
    const int dropped = REAL_DIGITS - 1 - (31 - clz(TABLE_STEPS));
    const real_sint half_step = (real_sint)1 << (dropped - 1);
    vpower leading = (AS(real_sint, t + (1 - 0x1p-12f)) + half_step) >> dropped;
    vreal centre = AS(real, leading << dropped) - 1;
    Scaled tail = pair_exp(product_of(t * -0.5f, t), true);
    vpower row = leading - (AS(real_sint, (vreal)1) >> dropped);
    tail.pair = pair_times(tail.pair, from_table(row, t - centre));
    Pair rest = pair_plus_real(opposite_pair(unscaled_down_to(tail, NEGLIGIBLE_POWER)), 1);
    vpower is_negative = x < 0;
    Scaled gate = {either_pair(is_negative, tail.pair, rest), tail.power & is_negative};
    return gated(x, TABLE_END, gate);
}
#endif
#endif
