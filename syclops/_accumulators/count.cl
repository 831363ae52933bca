// An accumulator: how many lanes were set.
#include "_skeletons/operation.cl"

typedef vmask THE(Term);

INLINE vmask THE(add)(THE(Lanes) *lanes, vmask counted) {
    lanes->value -= counted;  // a true lane is -1
    return NO_LANE;
}

INLINE vmask THE(add_anyway)(THE(Lanes) *lanes, vmask counted) { return THE(add)(lanes, counted); }

INLINE void THE(spill)(OWN Count *state, vmask counted, vmask refused) {}

INLINE void THE(start)(OWN Count *state) { state->value = 0; }

INLINE void THE(drain)(OWN Count *state, const THE(Lanes) *lanes, int lane) {
    state->value += LANE(int, lanes->value, lane);
}

INLINE void THE(merge)(OWN Count *state, global const Count *other) {
    state->value += other->value;
}

INLINE vmask THE(join)(THE(Lanes) *lanes, const THE(Lanes) *other) {
    lanes->value += other->value;
    return NO_LANE;
}

// A lane is an int, and must keep room for the rest of a span, which has at most 2^26 elements.
INLINE bool THE(resume)(THE(Lanes) *lanes, OWN Count *state) {
    lanes->value = (int)state->value;
    return state->value < INT_MAX - (1 << 26);
}

INLINE void THE(scatter)(global Count *table, vlong words, vmask counted, vmask among, int pass) {
    if (pass) return;
    UNPACK(long, at, words);
    UNPACK(int, ones, counted & among & 1);
#pragma unroll
    for (int lane = 0; lane < LANES; lane++) {
        SHARED_ADD(&table->value + at[lane], (long)ones[lane]);
    }
}
