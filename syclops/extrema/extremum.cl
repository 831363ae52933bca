// The minimum or the maximum.
#include "extrema/keys.cl"

INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    Terms all;
    all.best =
        to_keys(x_load(cursor), parameters->flip, parameters->nan_key, included_lanes(cursor));
    return all;
}

INLINE out_vbits keys_to_out(vkey keys, const Parameters *parameters) {
#if out_BITS == x_BITS
    out_vbits result = from_keys(keys, parameters->flip);
#else
    // The extremum of a bfloat16 or a float8 array is a float32.
    out_vbits result = AS(uint, x_widen(from_keys(keys, parameters->flip)));
#endif
#if x_IS_FLOAT
    out_vbits nan = SPLAT(out_uint, quiet_nan_bits(out_format()));
    result = SELECT(out_sint, MASK(keys == (x_uint)0), nan, result);
#endif
    return SELECT(out_sint, MASK(keys == NOTHING), SPLAT(out_uint, parameters->identity), result);
}

INLINE out_uint finish(OWN State *state, const Parameters *parameters, int *fault) {
    return keys_to_out(SPLAT(x_uint, state->best.key), parameters).s0;
}

#define HAS_SHORTCUT
INLINE out_vbits shortcut(const Lanes *lanes, const Parameters *parameters, vmask *settled) {
    *settled = EVERY_LANE;
    return keys_to_out(lanes->best.key, parameters);
}
