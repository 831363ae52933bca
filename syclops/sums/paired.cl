// A group's sum from two doubles. Where those could not hold it, this gives NaN, and the host has
// that group summed again in fixed point.
#include "accumulators.h"
#include "sums/results.cl"

INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    return (Terms){{x_real_value(x_load(cursor)), included_lanes(cursor)}};
}

INLINE out_uint finish(OWN State *state, const Parameters *parameters, int *fault) {
    bool has_no_terms =
        state->total.high == as_ulong(NO_TERM) && state->total.low == as_ulong(NO_TERM);
    vreal high = has_no_terms ? 0 : as_double(state->total.high);
    vmask settled = EVERY_LANE;
    Estimate sum = estimate_of(high, as_double(state->total.low), 0);
    out_uint result = estimate_to_out(sum, 0, &settled).s0;
    if (settled.s0) return result;
    return encode(special_number(UNDEFINED, 0), out_format(), ROUNDING, OVERFLOW, fault);
}
