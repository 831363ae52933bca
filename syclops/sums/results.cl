// From the lanes of a sum to its result.
#ifndef RESULTS_CL
#define RESULTS_CL
#include "_accumulators/estimate.cl"
#include "_accumulators/fixed_result.cl"
#include "convert.cl"

// Rounds an estimate whose slack may have any size. A lane is settled if both ends of its interval
// round alike. In the lanes that are `special`, e.high is the result, and need not be finite.
INLINE out_vbits interval_to_out(Estimate e, vmask special, vmask *settled) {
    VECTOR(real_sint) is_special = CONVERT(real_sint, special);
#if out_IS_FLOAT && out_DIGITS + 2 <= REAL_DIGITS
    *settled &= special | MASK(fabs(e.high) + e.slack <= REAL_MAX);
    // Each end is moved out by 8u of the value, for the rounding of the centre and of the end.
    vreal reach = (e.slack == 0) | is_special
                      ? (vreal)0
                      : e.slack + fabs(e.high) * power_of_two(3 - REAL_DIGITS);
    vreal centre = is_special ? e.high : round_to_odd(e.high, e.low);
    out_vbits lower = real_to_out(centre - reach, settled);
    // This is centre + reach, except that a centre of -0 with no reach stays -0.
    out_vbits upper = real_to_out(-(-centre - reach), settled);
    *settled &= MASK(lower == upper);
    return lower;
#else
    vmask is_known = MASK(fabs(e.high) <= REAL_MAX);
    vreal value = settle(e, REAL_DIGITS, &is_known);
    if (!out_IS_FLOAT) is_known &= MASK((e.low == 0) & (e.slack == 0));
    *settled &= is_known | special;
    return real_to_out(is_special ? e.high : value, settled);
#endif
}

// `specials` has the flags of the terms that are not finite, which overrule the estimate.
INLINE out_vbits estimate_to_out(Estimate e, vint specials, vmask *settled) {
    vmask is_known = EVERY_LANE;
    vreal value = settle(e, out_IS_FLOAT ? min(out_DIGITS, REAL_DIGITS) : REAL_DIGITS, &is_known);
    if (!out_IS_FLOAT) is_known &= MASK((e.low == 0) & (e.slack == 0));
    if (RARELY(ANY(specials))) {
        vreal infinity =
            SELECT(real_sint, specials == SAW_MINUS_INFINITY, -(vreal)INFINITY, (vreal)INFINITY);
        vmask is_infinite = (specials == SAW_PLUS_INFINITY) | (specials == SAW_MINUS_INFINITY);
        vreal special_value = SELECT(real_sint, is_infinite, infinity, (vreal)NAN);
        value = SELECT(real_sint, specials != 0, special_value, value);
        is_known |= specials != 0;
    }
    if (KEEPS_ESTIMATES && RARELY(!ALL(is_known))) {
        e.high = SELECT(real_sint, specials != 0, value, e.high);
        return interval_to_out(e, specials != 0, settled);
    }
    *settled &= is_known;
    return real_to_out(value, settled);
}
#endif
