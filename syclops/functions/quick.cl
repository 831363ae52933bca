// exp, tanh, gelu, log and sine in doubles, to about 2^-44. docs/proofs.md, "Unary functions".
#include "functions/pairs.cl"
#if HAS_QUICK_PATH

// As ROUNDER, but the low bits of the sum hold the integer as a double's biased exponent.
#define BIASED_ROUNDER (ROUNDER + DOUBLE_BIAS)
// One step of Horner's rule, for a polynomial in the caller's `t`. The highest power comes first.
#define NEXT(coefficient) series = fma(series, t, (vreal)(coefficient));

// e^x is scale * (even + odd) / (even - odd): Pade's quotient of degree 5.
typedef struct { vreal scale, even, odd; } Power;

// Beyond 350, float32 has long been zero or infinite.
INLINE Power power_of_e(vreal x) {
    x = at_most(at_least(x, -350), 350);
    // x is k ln 2 + r for the nearest integer k, and the scale is 2^k.
    vreal shifted = fma(x, (vreal)M_LOG2E, (vreal)BIASED_ROUNDER);
    vreal k = shifted - BIASED_ROUNDER;
    vreal r = fma(k, (vreal)-M_LN2, x);
    vreal t = r * r;
    Power p = {AS(real, AS(ulong, shifted) << DOUBLE_FRACTION_BITS),
               fma(fma(t, (vreal)30, (vreal)3360), t, (vreal)30240),
               r * fma(t + 420, t, (vreal)15120)};
    return p;
}

INLINE vreal quick_exp(vreal x) {
    Power p = power_of_e(x);
    return p.scale * (p.even + p.odd) / (p.even - p.odd);
}

// factor / (1 + e^x)
INLINE vreal quick_share(vreal factor, vreal x) {
    Power p = power_of_e(x);
    return factor * (p.even - p.odd) / fma(p.scale, p.even + p.odd, p.even - p.odd);
}

// tanh |x| is (e^2|x| - 1) / (e^2|x| + 1). Both parts are multiplied by even - odd here.
INLINE vreal quick_tanh(vreal x) {
    Power p = power_of_e(2 * fabs(x));
    vreal less = p.scale - 1, more = p.scale + 1;
    return copysign(fma(less, p.even, more * p.odd) / fma(more, p.even, less * p.odd), x);
}

// The share of a normal distribution that lies beyond t is e^(-t^2 / 2) times a fitted quotient.
INLINE vreal quick_gelu(vreal x) {
    vreal t = at_most(fabs(x), 16);
    vreal series = 3.3424345685188425e-05;
    NEXT(0.0006781824398631286) NEXT(0.006597635818954418) NEXT(0.039294621371497154)
    NEXT(0.15394504266557907) NEXT(0.39767668613908885) NEXT(0.6345138258556443)
    NEXT(0.49999999999999056)
    vreal top = series;
    series = 8.378241090887898e-05;
    NEXT(0.0016999511840498666) NEXT(0.01662160725857032) NEXT(0.10019683761436766)
    NEXT(0.40225563606209497) NEXT(1.0918905766749867) NEXT(1.944510715246765)
    NEXT(2.066912212511261) NEXT(1.0)
    Power p = power_of_e(-0.5 * t * t);
    vreal tail = p.scale * (p.even + p.odd) * top / ((p.even - p.odd) * series);
    return x < 0 ? -t * tail : x * (1 - tail);
}

// For a normal x above zero.
INLINE vreal quick_log(vreal x) {
    // x is m * 2^power, with m between sqrt(1/2) and sqrt(2). The addition carries into the
    // exponent's field just when x's significand is sqrt(2) or more.
    vulong biased = (AS(ulong, x) + (as_ulong(1.0) - as_ulong(M_SQRT1_2))) >> DOUBLE_FRACTION_BITS;
    vreal m = AS(real, AS(ulong, x) + as_ulong(1.0) - (biased << DOUBLE_FRACTION_BITS));
    // Putting an integer in the low bits of ROUNDER converts it to a double.
    vreal power = AS(real, biased + as_ulong(ROUNDER)) - BIASED_ROUNDER;
    // log m is 2 atanh z.
    vreal z = (m - 1) / (m + 1);
    vreal t = z * z;
    vreal series = 2.0 / 15;
    NEXT(2.0 / 13) NEXT(2.0 / 11) NEXT(2.0 / 9) NEXT(2.0 / 7) NEXT(2.0 / 5) NEXT(2.0 / 3) NEXT(2)
    return fma(power, (vreal)M_LN2, z * series);
}

OUTLINE vreal built_in_sine(vreal x, bool is_cosine) { return is_cosine ? cos(x) : sin(x); }

INLINE vreal quick_sine(vreal x, bool is_cosine) {
    // x is half_turns * pi + r, where half_turns * pi is the nearest zero of the function. So the
    // result is sin r, negated if the integer in the low bits of `shifted` is odd.
    vreal shifted = fma(x, (vreal)M_1_PI, (vreal)(is_cosine ? 0.5 : 0)) + ROUNDER;
    vreal half_turns = shifted - ROUNDER - (is_cosine ? 0.5 : 0);
    const real pi_low = 0x1.1a62633145c07p-53;  // what M_PI lacks
    vreal r = fma(half_turns, (vreal)-pi_low, fma(half_turns, (vreal)-M_PI, x));
    // In these two cases, two doubles' worth of pi leave r too inexact.
    vlong is_huge = (fabs(x) > 0x1p30) & (fabs(x) <= REAL_MAX);
    vlong is_near_a_zero = (fabs(r) < 0x1p-30) & (half_turns != 0);
    if (RARELY(ANY(MASK(is_huge | is_near_a_zero)))) return built_in_sine(x, is_cosine);
    // The coefficients are those of the sine's series, from 1 / 17! down.
    vreal t = r * r;
    vreal series = 1.0 / 355687428096000;
    NEXT(-1.0 / 1307674368000) NEXT(1.0 / 6227020800) NEXT(-1.0 / 39916800) NEXT(1.0 / 362880)
    NEXT(-1.0 / 5040) NEXT(1.0 / 120) NEXT(-1.0 / 6) NEXT(1)
    vreal sine = r * series;
    vulong sign_if_odd = AS(ulong, shifted) << 63;
    return AS(real, AS(ulong, sine) ^ sign_if_odd);
}
#undef NEXT
#endif
