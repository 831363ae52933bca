// An accumulator: the lowest key, and its first position, whatever the order of the walk.
#include "_skeletons/operation.cl"

typedef struct {
    THE(key_vbits) keys;  // with every bit set in the lanes that are not included
    vlong positions;
    vmask included;
} THE(Term);

INLINE vmask THE(add)(THE(Lanes) *lanes, THE(Term) term) {
    if (!ANY(MASK(term.keys <= lanes->key))) return NO_LANE;
    vmask earlier = MASK(term.keys == lanes->key) & MASK(term.positions < lanes->position);
    vmask better = term.included & (MASK(term.keys < lanes->key) | earlier);
    lanes->position = SELECT(long, better, term.positions, lanes->position);
    lanes->key = min(term.keys, lanes->key);
    return NO_LANE;
}

INLINE void THE(spill)(OWN FirstLowest *state, THE(Term) term, vmask refused) {}

INLINE void THE(start)(OWN FirstLowest *state) {
    state->key = low_bits(THE(key_BITS));
    state->position = NOWHERE;
}

INLINE void THE(offer)(OWN FirstLowest *state, ulong key, long position) {
    if (key > state->key || (key == state->key && position > state->position)) return;
    state->key = key;
    state->position = position;
}

INLINE void THE(drain)(OWN FirstLowest *state, const THE(Lanes) *lanes, int lane) {
    THE(offer)(state, LANE(THE(key_uint), lanes->key, lane), LANE(long, lanes->position, lane));
}

INLINE void THE(merge)(OWN FirstLowest *state, global const FirstLowest *other) {
    THE(offer)(state, other->key, other->position);
}

INLINE vmask THE(join)(THE(Lanes) *lanes, const THE(Lanes) *other) {
    THE(Term) term = {other->key, other->position, EVERY_LANE};
    return THE(add)(lanes, term);
}

INLINE bool THE(resume)(THE(Lanes) *lanes, OWN FirstLowest *state) {
    lanes->key = SPLAT(THE(key_uint), state->key);
    lanes->position = state->position;
    return true;
}

// No one atomic changes both words, so the first pass finds the key and the second its position.
INLINE void THE(scatter)(global FirstLowest *table, vlong words, THE(Term) term, vmask among,
                         int pass) {
    for (int lane = 0; lane < LANES; lane++) {
        if (!LANE(int, among & term.included, lane)) continue;
        global FirstLowest *state =
            (global FirstLowest *)((global long *)table + LANE(long, words, lane));
        ulong key = LANE(THE(key_uint), term.keys, lane);
        if (pass == 0) {
            SHARED_MIN(&state->key, key);
        } else if (key == state->key) {
            SHARED_MIN(&state->position, LANE(long, term.positions, lane));
        }
    }
}
