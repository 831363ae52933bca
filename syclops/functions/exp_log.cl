// exp and log: on balls, and exp in doubles too. docs/proofs.md, "exp and log".
#ifndef EXP_LOG_CL
#define EXP_LOG_CL
#include "_accumulators/estimate.cl"
#include "functions/constants.cl"

// e^-65536 is so far below every dtype that no rounding can tell it from anything smaller.
#define LARGEST_EXPONENT_BITS 16

// e^x - 1, for |x| < 1/2.
OUTLINE Ball small_expm1(Ball x) {
    if (is_exact_zero(x)) return x;
    // The series needs |x| < 2^-7, so x is halved until it is that small.
    int halvings = max(ball_top(x) + 8, 0);
    x = times_two_to(x, -halvings);
    // Horner's rule sums the first 20 terms times 20!, which makes their coefficients integers.
    ulong coefficient = 1;
    Ball sum = ball_of_long(1);
    for (int n = 20; n > 1; n--) {
        coefficient *= n;
        sum = plus(times(sum, x), ball_of_long(coefficient));
    }
    // 20! is too large a divisor for one step, so it is taken out as three factors.
    const ulong factorial_12 = 479001600;
    const ulong from_13_to_20 = 5079110400;
    sum = over_integer(over_integer(times(sum, x), factorial_12), from_13_to_20 / 256);
    // Dividing by the 256 is exact. The terms after the 20th add up to less than a last place.
    sum = widened(times_two_to(sum, -8), sum.exponent - 8);
    // Each halving is undone by e^2x - 1 = (e^x - 1) (e^x - 1 + 2).
    for (; halvings > 0; halvings--) sum = times(sum, plus(sum, ball_of_long(2)));
    return sum;
}

// e^x is 2^power * (1 + the result).
OUTLINE Ball reduced_expm1(Ball x, int *power) {
    if (!has_no_digits(x) && ball_top(x) >= LARGEST_EXPONENT_BITS && is_sharp(x))
        x = ball_of(finite_number(1, LARGEST_EXPONENT_BITS, x.negative));
    // The power is the integer nearest x / ln 2, for which x's leading 32 bits are enough.
    // `scaled` is |x| / ln 2 times 2^(shift - 1).
    const ulong one_over_ln_2 = 0xb8aa3b29UL;  // times 2^31
    int shift = 62 - ball_top(x);
    ulong scaled = ((x.high >> 32) * one_over_ln_2) >> 1;
    if (has_no_digits(x) || shift > 64) {
        *power = 0;
    } else {
        ulong halves = scaled >> (shift - 2);
        *power = (halves + 1) >> 1;
    }
    if (x.negative) *power = -*power;
    return small_expm1(minus(x, times(ball_of_long(*power), LN_2)));
}

INLINE Ball exp_of(Ball x) {
    int power;
    Ball rest = reduced_expm1(x, &power);
    return times_two_to(plus(ball_of_long(1), rest), power);
}

INLINE Ball expm1_of(Ball x) {
    int power;
    Ball rest = reduced_expm1(x, &power);
    Ball one = ball_of_long(1);
    return power ? minus(times_two_to(plus(one, rest), power), one) : rest;
}

// log(1 + t) = 2 atanh(t / (2 + t)), for -1/4 <= t <= 1/2.
OUTLINE Ball small_log1p(Ball t) {
    if (is_exact_zero(t)) return t;
    Ball z = over(t, plus(ball_of_long(2), t));
    Ball square = times(z, z);
    Ball sum = z, power = z;
    for (int n = 3; !has_no_digits(power) && ball_top(power) > z.exponent; n += 2) {
        power = times(power, square);
        sum = plus(sum, over_integer(power, n));
    }
    // The rest of the series is less than the last power, which is below 2^(z.exponent + 1).
    return times_two_to(widened(sum, z.exponent + 1), 1);
}

// For a ball above zero.
OUTLINE Ball log_of(Ball x) {
    // x is 2^power * (1 + t), with -1/4 <= t < 1/2. Digits that start with two ones are 1.5 or
    // more, so they take the next power.
    bool starts_with_two_ones = (x.high >> 62) == 3;
    int power = ball_top(x) + (starts_with_two_ones ? 1 : 0);
    Ball near_one = times_two_to(x, -power);
    Ball t = minus(near_one, ball_of_long(1));
    // A t below 2^-99 may be no larger than its own radius, so it gets no series. It differs from
    // log(1 + t) by less than its square, 2^-198.
    if (power && is_sharp(x) && (has_no_digits(t) || ball_top(t) < -100))
        return widened(minus(plus(times(ball_of_long(power), LN_2), near_one), ball_of_long(1)),
                       -198);
    if (!is_sharp(x) || has_no_digits(x)) t.radius = INFINITY;
    return plus(times(ball_of_long(power), LN_2), small_log1p(t));
}

// log(1 + t), for t >= 0.
INLINE Ball log1p_of(Ball t) {
    return has_no_digits(t) || ball_top(t) < -1 ? small_log1p(t) : log_of(plus(ball_of_long(1), t));
}

#if REAL_BITS == 64
// e^(high + low) is `scale` times the result, for |high| <= 700 and |low| <= 2^-43.
INLINE Estimate fast_exp(vreal high, vreal low, vreal *scale) {
    // `power` is the integer nearest high / ln 2. It also stands in the low bits of `shifted`, from
    // where it becomes the exponent of `scale`.
    vreal shifted = fma(high, (vreal)M_LOG2E, (vreal)ROUNDER);
    vreal power = shifted - ROUNDER;
    *scale = AS(real, (AS(ulong, shifted) + DOUBLE_BIAS) << DOUBLE_FRACTION_BITS);
    // r + r_low is what is left of the argument without power * ln 2.
    const real ln_2_high = 0x1.62e42fefa39efp-1, ln_2_low = 0x1.abc9e3b39803fp-56;
    vreal r = fma(power, (vreal)-ln_2_high, high);  // exact
    vreal r_low = fma(power, (vreal)-ln_2_low, low);
    // e^r is 1 + r + r^2 * series. Horner's rule takes the coefficients from 1 / 14! to 1 / 2!.
    vreal series = 1.0 / 87178291200;
#define NEXT_TERM(factorial) series = fma(series, r, (vreal)(1.0 / factorial));
    NEXT_TERM(6227020800) NEXT_TERM(479001600) NEXT_TERM(39916800) NEXT_TERM(3628800)
    NEXT_TERM(362880) NEXT_TERM(40320) NEXT_TERM(5040) NEXT_TERM(720) NEXT_TERM(120) NEXT_TERM(24)
    NEXT_TERM(6) NEXT_TERM(2)
#undef NEXT_TERM
    // r - (first - 1) is what the rounding of 1 + r lost, and e^r_low is taken as 1 + r_low.
    vreal first = 1 + r;
    vreal rest = fma(r * r, series, r - (first - 1));
    rest = fma(r_low, first + rest, rest);
    Estimate e;
    e.high = first + rest;
    e.low = rest - (e.high - first);
    e.slack = 0x1p-54;
    return e;
}
#endif
#endif
