// An accumulator: the COUNT earliest elements, in order.
//
// Only the State holds elements. The lanes are a filter: they refuse every element that may be one
// of the earliest, so that it is spilled to the State. Once they have refused COUNT elements, any
// that lies past the latest of those can be ignored.
#include "comparison/measure/witnesses.cl"

typedef Elements THE(Term);

INLINE vmask THE(add)(THE(Lanes) *lanes, Elements some) {
    if (!RARELY(ANY(some.among))) return NO_LANE;
    if (lanes->refused.s0 >= THE(COUNT))
        return some.among & MASK(positions_of(some) < lanes->latest.s0);
    lanes->refused.s0 += lane_count(some.among);
    lanes->latest.s0 = max(lanes->latest.s0, some.position + (LANES - 1) * some.step);
    return some.among;
}

OUTLINE void THE(offer)(OWN Earliest *state, Witness other) {
    int i = THE(COUNT) - 1;
    if (other.position >= state->elements[i].position) return;
    for (; i > 0 && state->elements[i - 1].position > other.position; i--)
        state->elements[i] = state->elements[i - 1];
    state->elements[i] = other;
}

INLINE bool THE(may_take)(OWN Earliest *state, long position) {
    return position < state->elements[THE(COUNT) - 1].position;
}

OUTLINE void THE(spill)(OWN Earliest *state, Elements some, vmask refused) {
    if (!THE(may_take)(state, some.position)) return;
    for (int lane = 0; lane < LANES; lane++)
        if (LANE(int, refused, lane)) THE(offer)(state, witness_at(some, lane));
}

INLINE void THE(start)(OWN Earliest *state) {
    for (int i = 0; i < THE(COUNT); i++) state->elements[i] = witness(NOWHERE, 0, 0);
}

INLINE void THE(drain)(OWN Earliest *state, const THE(Lanes) *lanes, int lane) {}

INLINE void THE(merge)(OWN Earliest *state, global const Earliest *other) {
    for (int i = 0; i < THE(COUNT); i++) THE(offer)(state, other->elements[i]);
}
