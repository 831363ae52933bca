// The key of each line's typical size: the geometric mean of its ordinary expected values. It is
// zero for a line that is too short to have one.
#include "accumulators.h"
#include "comparison/measure/local/keys.cl"

INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    Terms all;
    y_vbits y = y_load(cursor);
    all.finite = included_lanes(cursor) & y_is_finite(y);
    vint exponents = exponents_of(expected_keys(y, all.finite));
    all.ordinary = (exponents != 0) & (exponents <= (int)parameters->highest_ordinary);
    all.exponents = CONVERT(float, all.ordinary & exponents);
    return all;
}

// Each value counts as the middle of its binade. The mean exponent is rounded down to a sixteenth,
// and its fraction becomes that of the key.
INLINE uint typical_key(long finite, long ordinary, long exponents) {
    if (finite < SHORTEST_SIZED || ordinary == 0) return 0;
    uint sixteenths = 16 * exponents / ordinary + 8;
    return sixteenths << (SHORT_FRACTION_BITS - 4);
}

INLINE out_uint finish(OWN State *state, const Parameters *parameters, int *fault) {
    return typical_key(state->finite.value, state->ordinary.value, state->exponents.limbs[0]);
}

#define HAS_SHORTCUT
INLINE out_vbits shortcut(const Lanes *lanes, const Parameters *parameters, vmask *settled) {
    UNPACK(int, finite, lanes->finite.value);
    UNPACK(int, ordinary, lanes->ordinary.value);
    UNPACK(long, exponents, lanes->exponents.limbs[0]);
    uint keys[LANES];
#pragma unroll
    for (int i = 0; i < LANES; i++) keys[i] = typical_key(finite[i], ordinary[i], exponents[i]);
    *settled = EVERY_LANE;
    return VLOAD(keys);
}
