// An accumulator: a cheap lower bound on the sum of the finite terms' squares. The State holds it
// as an integer, in units of 2^-BITS. Leaving a term out, or capping the total, keeps it a bound.
#include "_skeletons/operation.cl"

typedef vfloat THE(Term);

INLINE vmask THE(add)(THE(Lanes) *lanes, vfloat values) {
    vfloat squares = values * values;
    // This leaves out NaNs, infinities, and squares that might make the sum overflow.
    lanes->sum += squares < 0x1p80f ? squares : (vfloat)0;
    return NO_LANE;
}

INLINE void THE(spill)(OWN LeastEnergy *state, vfloat values, vmask refused) {}

INLINE void THE(start)(OWN LeastEnergy *state) { state->scaled = 0; }

// In one batch a lane rounds fewer than 2^18 times, each time by at most 2^-24 of its sum. So 15/16
// of that sum is below the true one. The cap of 2^61 lets two totals be added without overflow.
INLINE void THE(drain)(OWN LeastEnergy *state, const THE(Lanes) *lanes, int lane) {
    float scaled = LANE(float, lanes->sum, lane) * (15L << (THE(BITS) - 4));
    state->scaled = min(state->scaled + (long)fmin(scaled, 0x1p61f), 1L << 61);
}

INLINE void THE(merge)(OWN LeastEnergy *state, global const LeastEnergy *other) {
    state->scaled = min(state->scaled + other->scaled, 1L << 61);
}
