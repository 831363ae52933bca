// The largest |x - y|. Rounding keeps the order, so the ordinary lanes are rounded first. Their
// bits are inverted, since the accumulator keeps the lowest. A NaN then wins.
#include "abs_diff/rounded.cl"
#include "accumulators.h"

INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    Terms all;
    vmask included = included_lanes(cursor), settled;
    out_vbits sizes = ordinary_lanes(x_load(cursor), y_load(cursor), &settled);
    if (ALWAYS_SETTLED) settled = EVERY_LANE;
    all.rounded = ~SELECT(out_sint, included & settled, sizes, (out_vbits)0);
    all.exact = all.hard = included & ~settled;
    return all;
}

#define HAS_HARD_LANES
INLINE void add_hard(OWN State *state, Cursor cursor, vmask hard, const Parameters *parameters) {
    x_vbits x = x_load(cursor);
    y_vbits y = y_load(cursor);
    for (int lane = 0; lane < LANES; lane++)
        if (LANE(int, hard, lane))
            exact_offer(&state->exact, absolute_difference(x_number(LANE(x_uint, x, lane)),
                                                           y_number(LANE(y_uint, y, lane))));
}

INLINE out_uint finish(OWN State *state, const Parameters *parameters, int *fault) {
    exact_offer(&state->exact, out_number(~state->rounded.key));
    return encode(exact_number(&state->exact), out_format(), ROUNDING, OVERFLOW, fault);
}

#define HAS_SHORTCUT
INLINE out_vbits shortcut(const Lanes *lanes, const Parameters *parameters, vmask *settled) {
    *settled = EVERY_LANE;
    return ~lanes->rounded.key;
}
