// min or max, for reduce.cl. With X_HOLDS_KEYS, x is a table that a grouped kernel filled.
#include "keys.cl"

typedef vkey Lanes;
typedef struct { ulong lowest; } State;

INLINE void start_lanes(Lanes *lanes) { *lanes = NOTHING; }

INLINE void add(Lanes *lanes, Cursor cursor, const Parameters *parameters, State *spill) {
#ifdef X_HOLDS_KEYS
    *lanes = min(*lanes, CONVERT(key, x_load(cursor)));
#else
    *lanes = min(*lanes, load_keys(cursor, parameters));
#endif
}

INLINE void start(State *state) { state->lowest = NOTHING; }

INLINE void drain(State *state, const Lanes *lanes, int lane) {
    state->lowest = min(state->lowest, (ulong)LANE(key, *lanes, lane));
}

INLINE void merge(State *state, global const State *other) {
    state->lowest = min(state->lowest, other->lowest);
}

INLINE out_uint finish(State *state, const Parameters *parameters, int *fault) {
    return keys_to_out(SPLAT(key, state->lowest), parameters).s0;
}

#define HAS_SHORTCUT
INLINE out_vbits shortcut(const Lanes *lanes, const Parameters *parameters, vmask *settled) {
    *settled = EVERY_LANE;
    return keys_to_out(*lanes, parameters);
}
