// Arithmetic on pairs of reals, which have about twice a real's digits. docs/proofs.md, "Pairs".
//
// It needs only +, * and fma, but for a double's / and sqrt. So every device gets the same bits.
#ifndef PAIRS_CL
#define PAIRS_CL
#include "functions/value.cl"

typedef struct { vreal high, low; } Pair;
typedef VECTOR(real_sint) vpower;

#define ROUNDOFF power_of_two(-REAL_DIGITS)
#define SQUARED_ROUNDOFF (ROUNDOFF * ROUNDOFF)
#define LOWEST_NORMAL_POWER (2 - REAL_TOP)
#define MOST_SERIES_VALUES 32
// As ROUNDER, for either real.
#define REAL_ROUNDER (3 * power_of_two(REAL_DIGITS - 2))

// These keep a NaN.
INLINE vreal at_least(vreal x, real bound) { return x < bound ? (vreal)bound : x; }
INLINE vreal at_most(vreal x, real bound) { return x > bound ? (vreal)bound : x; }

// For powers in the normal range.
INLINE vreal two_to(vpower power) { return AS(real, (power + REAL_TOP - 1) << (REAL_DIGITS - 1)); }

INLINE Pair pair_of(vreal high, vreal low) { return (Pair){high, low}; }
INLINE Pair opposite_pair(Pair a) { return pair_of(-a.high, -a.low); }
INLINE Pair scaled_pair(Pair a, vreal power_of_two) {
    return pair_of(a.high * power_of_two, a.low * power_of_two);
}
INLINE Pair either_pair(vpower is_first, Pair first, Pair second) {
    return pair_of(is_first ? first.high : second.high, is_first ? first.low : second.low);
}

// These three are exact.
INLINE Pair sum_of(vreal a, vreal b) { return pair_of(a + b, rounding_error(a, b, a + b)); }
INLINE Pair ordered_sum(vreal larger, vreal smaller) {
    vreal sum = larger + smaller;
    return pair_of(sum, smaller - (sum - larger));
}
INLINE Pair product_of(vreal a, vreal b) { return pair_of(a * b, fma(a, b, -(a * b))); }

// The same value, with a low part of at most half a last place.
INLINE Pair tidied(Pair a) { return ordered_sum(a.high, a.low); }

INLINE Pair pair_plus_real(Pair a, vreal b) {
    Pair sum = sum_of(a.high, b);
    return pair_of(sum.high, sum.low + a.low);
}

INLINE Pair pair_plus(Pair a, Pair b) {
    Pair sum = sum_of(a.high, b.high);
    return pair_of(sum.high, sum.low + (a.low + b.low));
}

INLINE Pair pair_times_real(Pair a, vreal b) {
    Pair product = product_of(a.high, b);
    return pair_of(product.high, fma(a.low, b, product.low));
}

INLINE Pair pair_times(Pair a, Pair b) {
    Pair product = pair_times_real(a, b.high);
    return pair_of(product.high, fma(a.high, b.low, product.low));
}

// Both are within 2 roundoffs, for a positive x between 2^-100 and 2^100. A float's own / and sqrt
// differ between devices, so floats take Newton's steps from a guess that is made of x's bits.
#if REAL_BITS == 64
INLINE vreal reciprocal_of(vreal x) { return 1 / x; }
INLINE vreal reciprocal_root_of(vreal x) { return 1 / sqrt(x); }
#else
INLINE vreal reciprocal_of(vreal x) {
    vreal y = AS(real, 0x7ef311c7 - AS(int, x));
#pragma unroll
    for (int step = 0; step < 3; step++) y = fma(y, fma(-x, y, (vreal)1), y);
    return y;
}

INLINE vreal reciprocal_root_of(vreal x) {
    vreal y = AS(real, 0x5f375a86 - (AS(int, x) >> 1));
#pragma unroll
    for (int step = 0; step < 3; step++) y = fma(y * 0.5f, fma(-x * y, y, (vreal)1), y);
    return y;
}
#endif

// For a positive b.
INLINE Pair pair_over(Pair a, Pair b) {
    vreal reciprocal = reciprocal_of(b.high);
    vreal quotient = a.high * reciprocal;
    vreal remainder = fma(-quotient, b.low, fma(-quotient, b.high, a.high) + a.low);
    return pair_of(quotient, remainder * reciprocal);
}

// One more of Newton's steps, whose residual 1 - a y^2 is taken in pairs.
INLINE Pair pair_reciprocal_root(Pair a) {
    vreal y = reciprocal_root_of(a.high);
    Pair root = pair_times_real(a, y);
    vreal residual = fma(-root.low, y, fma(-root.high, y, (vreal)1));
    return pair_of(y, y * residual * (real)0.5f);
}

// Horner's rule, whose last steps keep their rounding errors. `values` has the high part of each
// coefficient, and then the low parts of the first `paired`. In each of those steps the sum should
// be within a factor of two of its coefficient, so that their difference is exact.
INLINE Pair sum_lanes_series(const vreal *values, int terms, int paired, Pair t, bool t_has_low) {
    vreal high = values[terms - 1], low = 0;
#pragma unroll
    for (int k = terms - 2; k >= paired; k--) high = fma(high, t.high, values[k]);
#pragma unroll
    for (int k = paired - 1; k >= 0; k--) {
        vreal sum = fma(high, t.high, values[k]);
        vreal rest = fma(high, t.high, values[k] - sum) + values[terms + k];
        if (t_has_low) rest = fma(high, t.low, rest);
        low = k == paired - 1 ? rest : fma(low, t.high, rest);
        high = sum;
    }
    return pair_of(high, low);
}

// The same, where all lanes share the coefficients.
INLINE Pair sum_series(constant real *shared, int terms, int paired, Pair t, bool t_has_low) {
    vreal values[MOST_SERIES_VALUES];
#pragma unroll
    for (int k = 0; k < terms + paired; k++) values[k] = shared[k];
    return sum_lanes_series(values, terms, paired, t, t_has_low);
}

// A real that rounds to the result's dtype as high + low does. A low of zero leaves even -0 alone.
INLINE vreal as_one_real(vreal high, vreal low) {
    vreal sum = low == 0 ? high : high + low;
    if (out_DIGITS == REAL_DIGITS) return sum;
    return fabs(sum) <= REAL_MAX ? round_to_odd(sum, rounding_error(high, low, sum)) : sum;
}

// The margin must also cover the rounding of low + margin. For results that are not subnormal.
INLINE out_vbits round_pair(Pair a, vreal margin, vmask *settled) {
    // The error of a sum overflows if a term is the largest real, even where the sum does not.
    *settled &= MASK(fabs(a.low) + margin <= REAL_MAX);
    vreal lower = as_one_real(a.high, a.low - margin), upper = as_one_real(a.high, a.low + margin);
    return round_between(lower, upper, settled);
}

// The pair times 2^power. Thus its low part does not underflow before the value itself does.
typedef struct { Pair pair; vpower power; } Scaled;

INLINE Scaled unscaled(Pair pair) { return (Scaled){pair, 0}; }

INLINE out_vbits round_scaled(Scaled a, vreal relative_error, vmask *settled) {
    vreal size = fabs(a.pair.high);
    vreal margin = at_most(size * relative_error, REAL_MAX);
    vpower normal_power = min(max(a.power, (vpower)LOWEST_NORMAL_POWER), (vpower)(REAL_TOP - 1));
    vreal scale = two_to(normal_power);
    vpower is_low = (size * scale < power_of_two(LOWEST_NORMAL_POWER + 1)) & (size != 0);
    if (USUALLY(!ANY(MASK(is_low | (normal_power != a.power)))))
        return round_between(as_one_real(a.pair.high, a.pair.low - margin) * scale,
                             as_one_real(a.pair.high, a.pair.low + margin) * scale, settled);

    // A subnormal has the last place of the smallest normal value. With that value added as an
    // anchor, it therefore rounds as it should.
    Pair value = either_pair((size <= REAL_MAX) & (size != 0), tidied(a.pair), a.pair);
    vreal smallest = two_to(LOWEST_NORMAL_POWER - min(a.power, (vpower)0));
    vpower is_subnormal = (fabs(value.high) < smallest) & (size != 0);
    *settled &= MASK(fabs(value.high) != smallest);
    vreal anchor = is_subnormal ? copysign(smallest, value.high) : (vreal)0;
    Pair anchored = ordered_sum(anchor, value.high);
    anchored = either_pair(is_subnormal, pair_of(anchored.high, anchored.low + value.low), value);
    margin = fma(fabs(anchor), (vreal)(4 * SQUARED_ROUNDOFF), margin);
    vreal first = two_to(a.power >> 1), second = two_to(a.power - (a.power >> 1));
    vreal lower = (as_one_real(anchored.high, anchored.low - margin) - anchor) * first * second;
    vreal upper = (as_one_real(anchored.high, anchored.low + margin) - anchor) * first * second;
    return round_between(copysign(lower, value.high), copysign(upper, value.high), settled);
}
#endif
