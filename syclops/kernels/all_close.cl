// Whether any x is outside the tolerance of its y, for reduce.cl. An operand named `passes` gets
// each element's verdict.
#include "verdict.cl"

typedef Tolerance Parameters;
typedef struct { vmask failed; vfloat energy; } Lanes;
// `energy` is at most 2^30 times the sum of the finite y squared.
typedef struct { long failed, energy; } State;

INLINE void start_lanes(Lanes *lanes) {
    lanes->failed = NO_LANE;
    lanes->energy = 0;
}

INLINE void add(Lanes *lanes, Cursor cursor, const Parameters *tolerance, State *spill) {
#ifndef passes_BITS
    if (RARELY(ANY(lanes->failed))) return;  // the verdict is in
#endif
    y_vbits y = y_load(cursor);
    vmask passes = passing_lanes(x_load(cursor), y, tolerance);
    lanes->failed |= ~passes;
#ifdef passes_BITS
    passes_store(cursor, CONVERT(uchar, passes & 1));
#endif
#if y_IS_FLOAT
    vfloat e = CONVERT(float, y_real_value(y)), square = e * e;
    lanes->energy += present_lanes(cursor) & (square < 0x1p80f) ? square : (vfloat)0;
#endif
}

INLINE void start(State *state) { state->failed = state->energy = 0; }

INLINE void add_energy(State *state, long energy) {
    state->energy = min(state->energy + energy, 1L << 61);
}

// A lane has rounded fewer than 2^18 times, by 2^-24 of its sum at most, so 15/16 of it is safe.
INLINE void drain(State *state, const Lanes *lanes, int lane) {
    state->failed |= LANE(int, lanes->failed, lane);
    add_energy(state, (long)fmin(LANE(float, lanes->energy, lane) * 0xfp26f, 0x1p61f));
}

INLINE void merge(State *state, global const State *other) {
    state->failed |= other->failed;
    add_energy(state, other->energy);
}
