// The minimum and the maximum in one pass, for reduce.cl. The result is their distance, or with
// LARGEST_MAGNITUDE the one further from zero, without its sign.
#define OWN_RESULT
#include "keys.cl"

// The keys of the minimum and of the maximum.
typedef struct { vkey low, high; } Lanes;
typedef struct { ulong low, high; } State;

INLINE void start_lanes(Lanes *lanes) { lanes->low = lanes->high = NOTHING; }

INLINE void add(Lanes *lanes, Cursor cursor, const Parameters *parameters, State *spill) {
    vkey keys = load_keys(cursor, parameters);
    lanes->low = min(lanes->low, keys);
    vkey flipped = SELECT(key_sint, counted_lanes(cursor, keys), ~keys, (vkey)NOTHING);
    lanes->high = min(lanes->high, flipped);
}

INLINE void start(State *state) { state->low = state->high = NOTHING; }

INLINE void drain(State *state, const Lanes *lanes, int lane) {
    state->low = min(state->low, (ulong)LANE(key, lanes->low, lane));
    state->high = min(state->high, (ulong)LANE(key, lanes->high, lane));
}

INLINE void merge(State *state, global const State *other) {
    state->low = min(state->low, other->low);
    state->high = min(state->high, other->high);
}

INLINE out_uint finish(State *state, const Parameters *parameters, int *fault) {
    if (value_IS_FLOAT && state->low == 0)
        return encode(special_number(UNDEFINED, 0), out_format(), ROUNDING, OVERFLOW, fault);
    if (state->low == NOTHING && state->high == NOTHING) {
        if (!LARGEST_MAGNITUDE) *fault = EMPTY;
        return 0;
    }
    value_vbits low = from_keys(SPLAT(key, state->low), 0);
    value_vbits high = from_keys(SPLAT(key, state->high), NOTHING);
    if (LARGEST_MAGNITUDE) {
        if (value_magnitude(low).s0 > value_magnitude(high).s0) high = low;
        low = 0;
    }
    Number distance = absolute_difference(value_number(high.s0), value_number(low.s0));
    return encode(distance, out_format(), ROUNDING, OVERFLOW, fault);
}
