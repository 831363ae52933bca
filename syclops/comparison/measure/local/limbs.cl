// An accumulator: the sum of floats from 0 to below 2^24, each cut after LIMBS - 1 limbs of
// fraction. A limb has 24 bits, and each has a word of its own, so that none ever carries. States
// therefore merge by adding their words.
#include "_skeletons/operation.cl"

typedef vfloat THE(Term);

INLINE vmask THE(add)(THE(Lanes) *lanes, vfloat rest) {
#pragma unroll
    for (int i = 0; i < THE(LIMBS); i++) {
        vint whole = CONVERT(int, rest);
        lanes->limbs[i] += CONVERT(long, whole);
        rest = (rest - CONVERT(float, whole)) * 0x1p24f;
    }
    return NO_LANE;
}

INLINE void THE(spill)(OWN THE(State) *state, vfloat values, vmask refused) {}

INLINE void THE(start)(OWN THE(State) *state) {
    for (int i = 0; i < THE(LIMBS); i++) state->limbs[i] = 0;
}

INLINE void THE(drain)(OWN THE(State) *state, const THE(Lanes) *lanes, int lane) {
    for (int i = 0; i < THE(LIMBS); i++) state->limbs[i] += LANE(long, lanes->limbs[i], lane);
}

INLINE void THE(merge)(OWN THE(State) *state, global const THE(State) *other) {
    for (int i = 0; i < THE(LIMBS); i++) state->limbs[i] += other->limbs[i];
}

INLINE vmask THE(join)(THE(Lanes) *lanes, const THE(Lanes) *other) {
#pragma unroll
    for (int i = 0; i < THE(LIMBS); i++) lanes->limbs[i] += other->limbs[i];
    return NO_LANE;
}

INLINE bool THE(resume)(THE(Lanes) *lanes, OWN THE(State) *state) {
#pragma unroll
    for (int i = 0; i < THE(LIMBS); i++) lanes->limbs[i] = state->limbs[i];
    return true;
}

// Each lane's sum, good to a few last places.
INLINE vfloat THE(total)(const THE(Lanes) *lanes) {
    vfloat total = 0;
#pragma unroll
    for (int i = THE(LIMBS) - 1; i >= 0; i--)
        total = total * 0x1p-24f + CONVERT(float, lanes->limbs[i]);
    return total;
}
