// The distance from the minimum to the maximum; or with LARGEST_MAGNITUDE, the one of them that is
// further from zero, without its sign.
#include "extrema/keys.cl"

INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    Terms all;
    vmask included = included_lanes(cursor);
    all.low = to_keys(x_load(cursor), 0, parameters->nan_key, included);
    all.high = SELECT(x_sint, counted_lanes(all.low, included), ~all.low, (vkey)NOTHING);
    return all;
}

INLINE out_uint finish(OWN State *state, const Parameters *parameters, int *fault) {
    if (x_IS_FLOAT && state->low.key == 0)
        return encode(special_number(UNDEFINED, 0), out_format(), ROUNDING, OVERFLOW, fault);
    if (state->low.key == NOTHING && state->high.key == NOTHING) {
        if (!LARGEST_MAGNITUDE) *fault = FAULT_EMPTY;
        return 0;
    }
    x_vbits low = from_keys(SPLAT(x_uint, state->low.key), 0);
    x_uint flip_for_maximum = (x_uint)-1;
    x_vbits high = from_keys(SPLAT(x_uint, state->high.key), flip_for_maximum);
    if (LARGEST_MAGNITUDE) {
        if (x_magnitude(low).s0 > x_magnitude(high).s0) high = low;
        low = 0;
    }
    Number distance = absolute_difference(x_number(high.s0), x_number(low.s0));
    return encode(distance, out_format(), ROUNDING, OVERFLOW, fault);
}
