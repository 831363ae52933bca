// All that a Comparison is made from, in one pass, for reduce.cl. tally.py reads the State.
#include "expansion.cl"
#include "sizes.cl"
#include "verdict.cl"
#include "witnesses.cl"

typedef Tolerance Parameters;

enum { MISMATCHES, NAN_MISMATCHES, INFINITY_MISMATCHES, REFERENCES, OFF_ZERO, ZERO_MISMATCHES, COUNTS };
enum { DISTANCES, RELATIVES, ACTUAL_SQUARES, EXPECTED_SQUARES, PRODUCTS, SUMS };

typedef struct {
    long counts[COUNTS];
    ulong steps, peak, relative_key;  // maxima; the peak is the magnitude bits of a y
    Witness worst, worst_relative, first[FIRST_COUNT];
    Accumulator sums[SUMS];
} State;

typedef struct {
    vint counts[COUNTS];
    vsteps steps;
    y_vbits peak;
    Worst worst, worst_relative;
    Expansion sums[SUMS];
} Lanes;

INLINE void start_lanes(Lanes *lanes) {
#pragma unroll
    for (int i = 0; i < COUNTS; i++) lanes->counts[i] = 0;
#pragma unroll
    for (int i = 0; i < SUMS; i++) start_expansion(lanes->sums + i);
    lanes->steps = 0;
    lanes->peak = 0;
    start_worst(&lanes->worst);
    start_worst(&lanes->worst_relative);
}

OUTLINE void start(State *state) {
    for (int i = 0; i < COUNTS; i++) state->counts[i] = 0;
    for (int i = 0; i < SUMS; i++) clear(state->sums + i);
    state->steps = state->peak = state->relative_key = 0;
    state->worst = state->worst_relative = witness(NOWHERE, 0, 0);
    for (int i = 0; i < FIRST_COUNT; i++) state->first[i] = state->worst;
}

INLINE void offer_relative(State *state, Witness other, ulong key) {
    bool earlier = key == state->relative_key && other.position < state->worst_relative.position;
    if (other.position == NOWHERE || !(key > state->relative_key || earlier)) return;
    state->relative_key = key;
    state->worst_relative = other;
}

// The table's bin 0 counts equal pairs, and bin 1 the smallest power of two that there can be.
// Neighbouring lanes count in different WAYS, so that they do not wait for each other.
#define BIN(keys) (((keys) >> 24) - (KEY_BIAS + min(x_UNIT, y_UNIT) - 1))

OUTLINE void add_exactly(State *state, global uchar *table, Witness pair) {
    Number a = x_number(pair.x), e = y_number(pair.y), distance[2];
    distance_terms(distance, a, e, false);
    for (int i = 0; i < 2; i++) add_number(state->sums + DISTANCES, distance[i]);
    for (int i = 0; i < 3; i++)
        add_product(state->sums + ACTUAL_SQUARES + i, i == 1 ? e : a, i ? e : a);
    if (x_IS_FLOAT) state->steps = max(state->steps, steps_apart(a, e));
    offer_distance(&state->worst, pair);

    ulong key = size_key(absolute_difference(a, e));
    count_in(table, key ? BIN(key) * WAYS : 0);
    if (e.digits == 0) {
        state->counts[OFF_ZERO] += key != 0;
        return;
    }
    key = relative_key(key, e);
    state->counts[REFERENCES]++;
    add_number(state->sums + RELATIVES, key_size(key));
    offer_relative(state, pair, key);
}

OUTLINE void visit_lanes(State *state, global uchar *table, vmask first, vmask hard,
                         vlong positions, x_vbits x, y_vbits y) {
    for (int lane = 0; lane < LANES; lane++) {
        Witness pair =
            witness(LANE(long, positions, lane), LANE(x_uint, x, lane), LANE(y_uint, y, lane));
        if (LANE(int, first, lane)) offer_first(state->first, pair);
        if (LANE(int, hard, lane)) add_exactly(state, table, pair);
    }
}

INLINE void add(Lanes *lanes, Cursor cursor, const Parameters *tolerance, State *state) {
    x_vbits x = x_load(cursor);
    y_vbits y = y_load(cursor);
    vmask present = present_lanes(cursor), finite = present & x_is_finite(x) & y_is_finite(y);
    vmask failed = present & ~passing_lanes(x, y, tolerance), first = NO_LANE;
    if (RARELY(ANY(failed))) {
        vmask has_nan = x_is_nan(x) | y_is_nan(y);
        lanes->counts[MISMATCHES] -= failed;
        lanes->counts[NAN_MISMATCHES] -= failed & has_nan;
        lanes->counts[INFINITY_MISMATCHES] -= failed & ~finite & ~has_nan;
        lanes->counts[ZERO_MISMATCHES] -= failed & MASK(y_magnitude(y) == (y_uint)0);
        first = failed & MASK(lane_positions(cursor) < state->first[FIRST_COUNT - 1].position);
    }
    lanes->peak = max(lanes->peak, SELECT(y_sint, finite, y_magnitude(y), (y_vbits)0));

    Sizes s = measure(x, y, finite);
    vmask hard = finite & ~s.ordinary;
    if (RARELY(ANY(first | hard)))
        visit_lanes(state, cursor.table, first, hard, lane_positions(cursor), x, y);

    lanes->counts[REFERENCES] -= s.has_reference;
    lanes->counts[OFF_ZERO] -= ~s.has_reference & MASK(s.size != 0);
    lanes->steps =
        max(lanes->steps, SELECT(steps_sint, s.ordinary, lanes_steps_apart(x, y, s.e), (vsteps)0));
    track_worst(&lanes->worst, cursor, s.ordinary, s.size, s.error, x, y);
    track_worst(&lanes->worst_relative, cursor, s.has_reference, s.relative, 0, x, y);

#define SUM(name) lanes->sums + name
#define SPILL(name) state->sums + name
    accumulate(SUM(DISTANCES), s.size, 0, SPILL(DISTANCES));
    if (RARELY(ANY(MASK(s.error != 0)))) accumulate(SUM(DISTANCES), s.error, 1, SPILL(DISTANCES));
    accumulate(SUM(RELATIVES), s.relative, 0, SPILL(RELATIVES));
    accumulate_product(SUM(ACTUAL_SQUARES), s.a, s.a, 2 * x_DIGITS, SPILL(ACTUAL_SQUARES));
    accumulate_product(SUM(EXPECTED_SQUARES), s.e, s.e, 2 * y_DIGITS, SPILL(EXPECTED_SQUARES));
    accumulate_product(SUM(PRODUCTS), s.a, s.e, x_DIGITS + y_DIGITS, SPILL(PRODUCTS));

    // The last bin takes the lanes that are not to be counted here.
    vint bins = SELECT(int, MASK(s.size != 0), CONVERT(int, BIN(s.size_keys)), (vint)0);
    UNPACK(int, slots, (s.ordinary ? bins : (vint)(BINS - 1)) * WAYS + (LANE_NUMBERS & (WAYS - 1)));
#pragma unroll
    for (int lane = 0; lane < LANES; lane++) count_in(cursor.table, slots[lane]);
}

INLINE void drain(State *state, const Lanes *lanes, int lane) {
    for (int i = 0; i < COUNTS; i++) state->counts[i] += LANE(int, lanes->counts[i], lane);
    for (int i = 0; i < SUMS; i++) drain_expansion(state->sums + i, lanes->sums + i, lane);
    steps_uint steps = LANE(steps_uint, lanes->steps, lane);
    state->steps = max(state->steps, steps == (steps_uint)-1 ? ENDLESS_STEPS : steps);
    state->peak = max(state->peak, (ulong)LANE(y_uint, lanes->peak, lane));
    offer_distance(&state->worst, worst_in(&lanes->worst, lane));
    Number relative = real_number(LANE(real, lanes->worst_relative.size, lane));
    offer_relative(state, worst_in(&lanes->worst_relative, lane), size_key(relative));
}

OUTLINE void merge(State *state, global const State *other) {
    for (int i = 0; i < COUNTS; i++) state->counts[i] += other->counts[i];
    for (int i = 0; i < SUMS; i++) merge_accumulator(state->sums + i, other->sums + i);
    for (int i = 0; i < FIRST_COUNT; i++) offer_first(state->first, other->first[i]);
    state->steps = max(state->steps, other->steps);
    state->peak = max(state->peak, other->peak);
    offer_distance(&state->worst, other->worst);
    offer_relative(state, other->worst_relative, other->relative_key);
}
