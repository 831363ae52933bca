// All that a Comparison is made from, in one pass.
//
// `peak` and `steps` want the largest value, but their accumulator keeps the lowest key. So their
// terms have all their bits inverted.
#include "accumulators.h"
#include "comparison/measure/bytes_block.cl"
#include "comparison/measure/figures_block.cl"
#include "comparison/measure/verdict.cl"

// The table's bin 0 counts equal pairs, and bin 1 the smallest power of two that there can be.
#define BIN(keys) (((keys) >> KEY_EXPONENT_SHIFT) - (KEY_BIAS + min(x_UNIT, y_UNIT) - 1))

// The host may have widened a narrower pair to doubles. Steps are then still counted in the dtype
// that the actual values had, which the Tolerance describes.
#define MAY_STAND_IN (REAL_BITS == 64 && x_DIGITS == REAL_DIGITS && y_DIGITS == REAL_DIGITS)

INLINE Format actual_format(const Tolerance *tolerance) {
#if MAY_STAND_IN
    const FloatFormat *own = &tolerance->actual;
    Format format = {own->bits, own->digits, own->unit, true, true, own->has_infinity};
    return format;
#else
    return x_format();
#endif
}

INLINE vsteps steps_of(x_vbits x, y_vbits y, Sizes s, const Tolerance *tolerance) {
#if MAY_STAND_IN
    Format format = actual_format(tolerance);
    if (RARELY(format.digits != REAL_DIGITS)) {
        vulong from = nearest_steps(s.a, format), to = nearest_steps(s.e, format);
        vlong signs_differ = AS(long, x ^ y) < 0;
        vulong steps = signs_differ ? from + to : max(from, to) - min(from, to);
        return to > largest_float_bits(format) ? (vulong)ENDLESS_STEPS : steps;
    }
#endif
    return lanes_steps_apart(x, y, s.e);
}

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
    all.steps = ~SELECT(steps_sint, s.ordinary, steps_of(x, y, s, tolerance), (vsteps)0);
    all.worst = worst_term(elements(cursor, s.ordinary, x, y), s.size, s.error);
    all.worst_relative =
        worst_relative_term(elements(cursor, s.has_reference, x, y), s.relative, 0);
    // The lanes that are not ordinary hold zeros.
    all.distances = distances_value(AS(real_uint, s.size), EVERY_LANE);
    all.distance_errors = distance_errors_value(AS(real_uint, s.error), MASK(s.error != 0));
    all.relatives = relatives_value(AS(real_uint, s.relative), EVERY_LANE);

    vint bins = SELECT(int, MASK(s.size != 0), CONVERT(int, BIN(s.size_keys)), (vint)0);
    count_lanes(cursor, bins, s.ordinary);
    return all;
}

OUTLINE void add_pair(OWN State *state, global long *table, Witness pair, Format format) {
    Number a = x_number(pair.x), e = y_number(pair.y);
    Number distance[2];
    distance_terms(distance, a, e, false);
    for (int i = 0; i < 2; i++) add_number(distances_fixed(&state->distances), distance[i]);
    if (x_IS_FLOAT)
        state->steps.key = min(state->steps.key, (ulong)(steps_uint)~steps_apart(a, e, format));
    worst_offer(&state->worst, pair, 0);

    ulong key = size_key(absolute_difference(a, e));
    count_in(table, key ? BIN(key) : 0);
    if (e.digits == 0) {
        state->off_zero.value += key != 0 ? 1 : 0;
        return;
    }
    key = relative_key(key, e);
    state->references.value++;
    add_number(relatives_fixed(&state->relatives), key_size(key));
    worst_relative_offer(&state->worst_relative, pair, key);
}

OUTLINE void add_pairs(OWN State *state, global long *table, Elements some, Format format) {
    for (int lane = 0; lane < LANES; lane++)
        if (LANE(int, some.among, lane)) add_pair(state, table, witness_at(some, lane), format);
}

#define HAS_HARD_LANES
INLINE void add_hard(OWN State *state, Cursor cursor, vmask hard, const Parameters *tolerance) {
    Elements some = elements(cursor, hard, x_load(cursor), y_load(cursor));
    add_pairs(state, cursor.table, some, actual_format(tolerance));
}
