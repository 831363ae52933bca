// Whether any x is outside the tolerance of its y, for reduce.cl.
#include "verdict.cl"

typedef Tolerance Parameters;
typedef vmask Lanes;
typedef struct { long failed; } State;

INLINE void start_lanes(Lanes *failed) { *failed = NO_LANE; }

INLINE void add(Lanes *failed, Cursor cursor, const Parameters *tolerance, State *spill) {
    if (RARELY(ANY(*failed))) return;  // the verdict is in
    *failed = ~passing_lanes(x_load(cursor), y_load(cursor), tolerance);
}

INLINE void start(State *state) { state->failed = 0; }

INLINE void drain(State *state, const Lanes *failed, int lane) {
    state->failed |= LANE(int, *failed, lane);
}

INLINE void merge(State *state, global const State *other) { state->failed |= other->failed; }
