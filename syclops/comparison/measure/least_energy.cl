// An accumulator: at most 2^BITS times the sum of the finite terms' squares. It is cheap, not exact.
#include "_skeletons/operation.cl"

typedef vfloat THE(Term);

INLINE vmask THE(add)(THE(Lanes) *lanes, vfloat values) {
    vfloat squares = values * values;
    lanes->sum += squares < 0x1p80f ? squares : (vfloat)0;
    return NO_LANE;
}

INLINE void THE(spill)(OWN LeastEnergy *state, vfloat values, vmask refused) {}

INLINE void THE(start)(OWN LeastEnergy *state) { state->scaled = 0; }

// A lane of a batch has rounded under 2^18 times, each by 2^-24 of its sum, so 15/16 of it is safe.
INLINE void THE(drain)(OWN LeastEnergy *state, const THE(Lanes) *lanes, int lane) {
    float scaled = LANE(float, lanes->sum, lane) * (15L << (THE(BITS) - 4));
    state->scaled = min(state->scaled + (long)fmin(scaled, 0x1p61f), 1L << 61);
}

INLINE void THE(merge)(OWN LeastEnergy *state, global const LeastEnergy *other) {
    state->scaled = min(state->scaled + other->scaled, 1L << 61);
}
