// argmin or argmax, for reduce.cl. Ties go to the first position, whatever the order of the walk.
#define OWN_RESULT
#include "keys.cl"

#define NOWHERE LONG_MAX

typedef struct {
    vkey keys;
    vlong positions;
} Lanes;

typedef struct {
    ulong lowest;
    long position;
} State;

INLINE void start_lanes(Lanes *lanes) {
    lanes->keys = NOTHING;
    lanes->positions = NOWHERE;
}

INLINE void add(Lanes *lanes, Cursor cursor, const Parameters *parameters, State *spill) {
    vkey keys = load_keys(cursor, parameters);
    if (!ANY(MASK(keys <= lanes->keys))) return;
    vlong positions = lane_positions(cursor);
    vmask earlier = MASK(keys == lanes->keys) & MASK(positions < lanes->positions);
    vmask better = counted_lanes(cursor, keys) & (MASK(keys < lanes->keys) | earlier);
    lanes->positions = SELECT(long, better, positions, lanes->positions);
    lanes->keys = min(keys, lanes->keys);
}

INLINE void start(State *state) {
    state->lowest = NOTHING;
    state->position = NOWHERE;
}

INLINE void offer(State *state, ulong lowest, long position) {
    if (lowest > state->lowest || (lowest == state->lowest && position > state->position)) return;
    state->lowest = lowest;
    state->position = position;
}

INLINE void drain(State *state, const Lanes *lanes, int lane) {
    offer(state, LANE(key, lanes->keys, lane), LANE(long, lanes->positions, lane));
}

INLINE void merge(State *state, global const State *other) {
    offer(state, other->lowest, other->position);
}

INLINE out_uint finish(State *state, const Parameters *parameters, int *fault) {
    if (state->position == NOWHERE) *fault = EMPTY;
    return state->position;
}

#define HAS_SHORTCUT
INLINE out_vbits shortcut(const Lanes *lanes, const Parameters *parameters, vmask *settled) {
    *settled = MASK(lanes->positions != NOWHERE);
    return AS(ulong, lanes->positions);
}
