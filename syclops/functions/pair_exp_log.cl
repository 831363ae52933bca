// exp and log in pairs. series.py gives the constants. docs/proofs.md, "Pairs".
#ifndef PAIR_EXP_LOG_CL
#define PAIR_EXP_LOG_CL
#include "functions/pairs.cl"
#if HAS_PAIR_PATH

// Relative errors.
#if HAS_LONG_EXP
#define EXP_ERROR (REAL_BITS == 64 ? 0x1p-88f : 0x1.cp-45f)
#else
#define EXP_ERROR (REAL_BITS == 64 ? 0x1p-73f : 0x1.4p-44f)
#endif
#define LOG_ERROR (REAL_BITS == 64 ? 0x1p-79f : 0x1p-42f)
// e^x is zero or infinite long before |x| is this large, even if it is multiplied by x.
#define EXP_REACH (REAL_BITS == 64 ? 800 : 114)

constant real LN_2_REALS[] = {LN_2_PARTS};
constant real EXP_SERIES[] = {EXP_VALUES};
constant real LOG_SERIES[] = {LOG_VALUES};

// e^x is 2^power * (1 + the pair), for |x| <= EXP_REACH.
INLINE Scaled reduced_pair_expm1(Pair x, bool x_has_low) {
    // k is the integer nearest x / ln 2. It also stands in the low bits of `shifted`.
    vreal shifted = fma(x.high, (vreal)(real)M_LOG2E_F, (vreal)REAL_ROUNDER);
    vreal k = shifted - REAL_ROUNDER;
    Pair first = pair_of(fma(k, (vreal)-LN_2_REALS[0], x.high), 0);  // exact
    if (x_has_low) first = sum_of(first.high, x.low);
    vreal r = fma(k, (vreal)-LN_2_REALS[1], first.high);
    vreal r_low = fma(k, (vreal)-LN_2_REALS[1], first.high - r);
    r_low = fma(k, (vreal)-LN_2_REALS[2], x_has_low ? r_low + first.low : r_low);
    Pair series = sum_series(EXP_SERIES, EXP_TERMS, EXP_PAIRED, pair_of(r, 0), false);
    Pair rise = pair_times_real(series, r);
    // e^r_low is taken as 1 + r_low.
    rise.low += fma(r_low, rise.high, r_low);
    return (Scaled){rise, AS(real_sint, shifted) - AS(real_sint, (vreal)REAL_ROUNDER)};
}

INLINE Scaled pair_exp(Pair x, bool x_has_low) {
    Scaled e = reduced_pair_expm1(x, x_has_low);
    Pair sum = ordered_sum(1, e.pair.high);
    e.pair = pair_of(sum.high, sum.low + e.pair.low);
    return e;
}

// Such a power of e as one pair. It is at least about 2^least_power.
INLINE Pair unscaled_down_to(Scaled e, int least_power) {
    return scaled_pair(e.pair, two_to(max(e.power, (vpower)least_power)));
}

// For a normal x above zero: the power of two that leaves it between sqrt(1/2) and sqrt(2).
INLINE vpower nearest_power(vreal x) {
    return (AS(real_sint, x) - AS(real_sint, (vreal)(real)M_SQRT1_2_F)) >> (REAL_DIGITS - 1);
}

INLINE vreal without_power(vreal x, vpower power) {
    return AS(real, AS(real_sint, x) - (power << (REAL_DIGITS - 1)));
}

// log(2^power * (1 + t)), for a tidy t with 1 + t between sqrt(1/2) and sqrt(2).
INLINE Pair pair_log_of_parts(vpower power, Pair t) {
    // log(1 + t) is 2 atanh z.
    Pair divisor = ordered_sum(2, t.high);
    Pair z = tidied(pair_over(t, pair_of(divisor.high, divisor.low + t.low)));
    Pair series = sum_series(LOG_SERIES, LOG_TERMS, LOG_PAIRED, pair_times(z, z), true);
    Pair rest = pair_times(series, z);
    // Putting an integer in the low bits of the rounder converts it to a real.
    vreal k = AS(real, power + AS(real_sint, (vreal)REAL_ROUNDER)) - REAL_ROUNDER;
    return pair_plus(pair_times_real(pair_of(LN_2_REALS[0], LN_2_REALS[1]), k), rest);
}

// log(1 + t), for a tidy t that is not negative.
INLINE Pair pair_log1p(Pair t) {
    vpower power = nearest_power(1 + t.high);
    Pair reduced = scaled_pair(pair_plus_real(t, 1), two_to(-power));
    reduced = sum_of(reduced.high - 1, reduced.low);
    return pair_log_of_parts(power, either_pair(power == 0, t, reduced));
}
#endif
#endif
