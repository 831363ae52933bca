// The results of total.cl, from a cheaper sum that only has a bound on its error. Where the bound
// does not settle the rounding, it reports FAULT_UNDECIDED, and the host sums again exactly.
#include "accumulators.h"
#include "sums/results.cl"

INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    vmask included = included_lanes(cursor);
    vreal x = SELECT(long, included, x_real_value(x_load(cursor)), (vreal)NO_TERM);
#if TERM == TERM_PRODUCT
    vreal other = SELECT(long, included, y_real_value(y_load(cursor)), (vreal)0);
#else
    vreal other = TERM == TERM_SQUARE ? x : (vreal)1;
#endif
    return (Terms){FINISH == FINISH_MEAN ? included : NO_LANE,
                   {TERM == TERM_MAGNITUDE ? fabs(x) : x, other}};
}

INLINE out_uint finish(OWN State *state, const Parameters *parameters, int *fault) {
    Estimate sum = total_estimate(&state->total);
    real plain = as_double(state->total.high);
    if (FINISH == FINISH_MEAN) sum = divided(sum, (real)state->count.value);
    if (FINISH == FINISH_ROOT) sum = rooted(sum);
    vmask settled = EVERY_LANE;
    // Narrow operands cannot overflow a double, so an infinity or a NaN is then the true result.
    vmask special = total_IS_NARROW && !isfinite(plain) ? EVERY_LANE : NO_LANE;
    if (special.s0) sum.high = plain;
    out_uint result = interval_to_out(sum, special, &settled).s0;
    // A sum of -0 may come from terms that are all -0, or from no terms, whose sum should be +0.
    if (state->total.high == as_ulong(NO_TERM)) settled = NO_LANE;
    if (!settled.s0) *fault = FAULT_UNDECIDED;
    return result;
}
