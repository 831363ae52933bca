// argmin or argmax.
#include "extrema/keys.cl"

INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    Terms all;
    vmask included = included_lanes(cursor);
    all.best.keys = to_keys(x_load(cursor), parameters->flip, parameters->nan_key, included);
    all.best.positions = lane_positions(cursor);
    all.best.included = counted_lanes(all.best.keys, included);
    return all;
}

INLINE out_uint finish(OWN State *state, const Parameters *parameters, int *fault) {
    if (state->best.position == NOWHERE) *fault = FAULT_EMPTY;
    return state->best.position;
}

#define HAS_SHORTCUT
INLINE out_vbits shortcut(const Lanes *lanes, const Parameters *parameters, vmask *settled) {
    *settled = MASK(lanes->best.position != NOWHERE);
    return AS(ulong, lanes->best.position);
}
