// All that a Comparison is made from, in one pass.
#include "accumulators.h"
#include "comparison/kernels/verdict.cl"

// The table's bin 0 counts equal pairs, and bin 1 the smallest power of two that there can be.
// Neighbouring lanes count in different WAYS, so that they do not wait for each other.
#define BIN(keys) (((keys) >> 24) - (KEY_BIAS + min(x_UNIT, y_UNIT) - 1))

INLINE Terms terms(Cursor cursor, const Parameters *tolerance) {
    Terms all;
    x_vbits x = x_load(cursor);
    y_vbits y = y_load(cursor);
    all.included = included_lanes(cursor);
    vmask finite = all.included & x_is_finite(x) & y_is_finite(y);
    vmask failed = all.included & ~verdicts(cursor, x, y, tolerance);
    all.mismatches = failed;
    all.nan_mismatches = all.nonfinite_mismatches = all.zero_mismatches = NO_LANE;
    if (RARELY(ANY(failed))) {
        all.nan_mismatches = failed & (x_is_nan(x) | y_is_nan(y));
        all.nonfinite_mismatches = failed & ~finite;
        all.zero_mismatches = failed & MASK(y_magnitude(y) == (y_uint)0);
    }
    all.first = elements(cursor, failed, x, y);
    all.peak = ~SELECT(y_sint, finite, y_magnitude(y), (y_vbits)0);
    all.actual_squares = actual_squares_product(x, x, finite);
    all.expected_squares = expected_squares_product(y, y, finite);
    all.products = products_product(x, y, finite);

    Sizes s = measure(x, y, finite);
    all.hard = finite & ~s.ordinary;
    all.references = s.has_reference;
    all.off_zero = ~s.has_reference & MASK(s.size != 0);
    all.steps = ~SELECT(steps_sint, s.ordinary, lanes_steps_apart(x, y, s.e), (vsteps)0);
    all.worst = worst_term(elements(cursor, s.ordinary, x, y), s.size, s.error);
    all.worst_relative = worst_relative_term(elements(cursor, s.has_reference, x, y), s.relative, 0);
    // The lanes that are not ordinary hold zeros.
    all.distances = distances_value(AS(real_uint, s.size), EVERY_LANE);
    all.distance_errors = distance_errors_value(AS(real_uint, s.error), MASK(s.error != 0));
    all.relatives = relatives_value(AS(real_uint, s.relative), EVERY_LANE);

    vint bins = SELECT(int, MASK(s.size != 0), CONVERT(int, BIN(s.size_keys)), (vint)0);
    count_lanes(cursor, bins * WAYS + (LANE_NUMBERS & (WAYS - 1)), s.ordinary);
    return all;
}

OUTLINE void add_pair(OWN State *state, global long *table, Witness pair) {
    Number a = x_number(pair.x), e = y_number(pair.y), distance[2];
    distance_terms(distance, a, e, false);
    for (int i = 0; i < 2; i++) add_number(distances_fixed(&state->distances), distance[i]);
    if (x_IS_FLOAT) state->steps.key = min(state->steps.key, (ulong)(steps_uint)~steps_apart(a, e));
    worst_offer(&state->worst, pair, 0);

    ulong key = size_key(absolute_difference(a, e));
    count_in(table, key ? BIN(key) * WAYS : 0);
    if (e.digits == 0) {
        state->off_zero.value += key != 0;
        return;
    }
    key = relative_key(key, e);
    state->references.value++;
    add_number(relatives_fixed(&state->relatives), key_size(key));
    worst_relative_offer(&state->worst_relative, pair, key);
}

OUTLINE void add_pairs(OWN State *state, global long *table, Elements some) {
    for (int lane = 0; lane < LANES; lane++)
        if (LANE(int, some.among, lane)) add_pair(state, table, witness_at(some, lane));
}

#define HAS_HARD_LANES
INLINE void add_hard(OWN State *state, Cursor cursor, vmask hard, const Parameters *tolerance) {
    add_pairs(state, cursor.table, elements(cursor, hard, x_load(cursor), y_load(cursor)));
}
