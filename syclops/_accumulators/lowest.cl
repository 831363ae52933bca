// An accumulator: the lowest of unsigned keys. A lane without a term has every bit set.
#include "_skeletons/operation.cl"

typedef THE(key_vbits) THE(Term);

INLINE vmask THE(add)(THE(Lanes) *lanes, THE(Term) keys) {
    lanes->key = min(lanes->key, keys);
    return NO_LANE;
}

INLINE void THE(spill)(OWN Lowest *state, THE(Term) keys, vmask refused) {}

INLINE void THE(start)(OWN Lowest *state) { state->key = low_bits(THE(key_BITS)); }

INLINE void THE(drain)(OWN Lowest *state, const THE(Lanes) *lanes, int lane) {
    state->key = min(state->key, (ulong)LANE(THE(key_uint), lanes->key, lane));
}

INLINE void THE(merge)(OWN Lowest *state, global const Lowest *other) {
    state->key = min(state->key, other->key);
}

INLINE vmask THE(join)(THE(Lanes) *lanes, const THE(Lanes) *other) {
    return THE(add)(lanes, other->key);
}

INLINE bool THE(resume)(THE(Lanes) *lanes, OWN Lowest *state) {
    lanes->key = SPLAT(THE(key_uint), state->key);
    return true;
}

INLINE void THE(scatter)(global Lowest *table, vlong words, THE(Term) keys, vmask among, int pass) {
    if (pass) return;
    UNPACK(long, at, words);
    UNPACK(THE(key_uint), each, SELECT(THE(key_sint), among, keys, SPLAT(THE(key_uint), -1)));
#pragma unroll
    for (int lane = 0; lane < LANES; lane++) {
        SHARED_MIN(&table->key + at[lane], (ulong)each[lane]);
    }
}
