// From the lanes of a sum to its result.
#ifndef RESULTS_CL
#define RESULTS_CL
#include "_accumulators/estimate.cl"
#include "_accumulators/fixed_result.cl"
#include "convert.cl"

// `specials` has the flags of the terms that are not finite, which overrule the estimate.
INLINE out_vbits estimate_to_out(Estimate e, vint specials, vmask *settled) {
    vmask is_known = EVERY_LANE;
    vreal value = settle(e, out_IS_FLOAT ? min(out_DIGITS, REAL_DIGITS) : REAL_DIGITS, &is_known);
    if (!out_IS_FLOAT) is_known &= MASK((e.low == 0) & (e.slack == 0));
    if (RARELY(ANY(specials))) {
        vreal infinity = SELECT(real_sint, specials == SAW_MINUS_INFINITY, -(vreal)INFINITY, (vreal)INFINITY);
        vmask is_infinite = (specials == SAW_PLUS_INFINITY) | (specials == SAW_MINUS_INFINITY);
        value = SELECT(real_sint, specials != 0, SELECT(real_sint, is_infinite, infinity, (vreal)NAN), value);
        is_known |= specials != 0;
    }
    *settled &= is_known;
    return real_to_out(value, settled);
}
#endif
