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
    int halvings = max(ball_top(x) + 8, 0);
    x = times_two_to(x, -halvings);
    // 20 terms times 20!, which makes their coefficients integers.
    ulong coefficient = 1;
    Ball sum = ball_of_long(1);
    for (int n = 20; n > 1; n--) {
        coefficient *= n;
        sum = plus(times(sum, x), ball_of_long(coefficient));
    }
    sum = over_integer(over_integer(times(sum, x), 479001600), 5079110400 / 256);  // 12!, 20!/12!
    sum = widened(times_two_to(sum, -8), sum.exponent - 8);  // the other terms
    for (; halvings > 0; halvings--) sum = times(sum, plus(sum, ball_of_long(2)));
    return sum;
}

// e^x is 2^power * (1 + the result).
OUTLINE Ball reduced_expm1(Ball x, int *power) {
    if (!has_no_digits(x) && ball_top(x) >= LARGEST_EXPONENT_BITS && is_sharp(x))
        x = ball_of(finite_number(1, LARGEST_EXPONENT_BITS, x.negative));
    // x / ln 2, from x's leading 32 bits.
    int shift = 62 - ball_top(x);
    ulong scaled = (x.high >> 32) * 0xb8aa3b29UL >> 1;
    *power = has_no_digits(x) || shift > 64 ? 0 : ((scaled >> (shift - 2)) + 1) >> 1;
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
    Ball rest = reduced_expm1(x, &power), one = ball_of_long(1);
    return power ? minus(times_two_to(plus(one, rest), power), one) : rest;
}

// log(1 + t) = 2 atanh(t / (2 + t)), for -1/4 <= t <= 1/2.
OUTLINE Ball small_log1p(Ball t) {
    if (is_exact_zero(t)) return t;
    Ball z = over(t, plus(ball_of_long(2), t)), square = times(z, z), sum = z, power = z;
    for (int n = 3; !has_no_digits(power) && ball_top(power) > z.exponent; n += 2) {
        power = times(power, square);
        sum = plus(sum, over_integer(power, n));
    }
    // What follows is less than the last power.
    return times_two_to(widened(sum, z.exponent + 1), 1);
}

// For a ball above zero.
OUTLINE Ball log_of(Ball x) {
    int power = ball_top(x) + (x.high >> 62 == 3);
    Ball near_one = times_two_to(x, -power), t = minus(near_one, ball_of_long(1));
    // So small a t may be all radius, and is its own log1p to within its square.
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
    vreal shifted = fma(high, (vreal)M_LOG2E, (vreal)0x1.8p52), power = shifted - 0x1.8p52;
    *scale = AS(real, AS(ulong, shifted) + 1023 << 52);
    vreal r = fma(power, (vreal)-0x1.62e42fefa39efp-1, high);  // exact
    vreal r_low = fma(power, (vreal)-0x1.abc9e3b39803fp-56, low);
    vreal series = 1.0 / 87178291200;
#define NEXT_TERM(factorial) series = fma(series, r, (vreal)(1.0 / factorial));
    NEXT_TERM(6227020800) NEXT_TERM(479001600) NEXT_TERM(39916800) NEXT_TERM(3628800)
    NEXT_TERM(362880) NEXT_TERM(40320) NEXT_TERM(5040) NEXT_TERM(720) NEXT_TERM(120) NEXT_TERM(24)
    NEXT_TERM(6) NEXT_TERM(2)
#undef NEXT_TERM
    vreal first = 1 + r, rest = fma(r * r, series, r - (first - 1));
    rest = fma(r_low, first + rest, rest);
    Estimate e;
    e.high = first + rest;
    e.low = rest - (e.high - first);
    e.slack = 0x1p-54;
    return e;
}
#endif
#endif
