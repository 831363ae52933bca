// An accumulator: the largest of the Numbers that an operation offers its State, none of them
// negative. A NaN counts as the largest. Its lanes hold nothing.
#include "_skeletons/operation.cl"

typedef vmask THE(Term);

INLINE Number THE(number)(OWN const LargestNumber *state) {
    Number n = {state->digits, state->exponent, 0, state->sticky, state->kind};
    return n;
}

INLINE void THE(offer)(OWN LargestNumber *state, Number n) {
    Number known = THE(number)(state);
    if (n.kind != known.kind ? n.kind < known.kind : !is_larger(n, known)) return;
    // One value has one State, whatever the order of the terms.
    n = normalised(n);
    state->digits = n.digits;
    state->exponent = n.digits ? n.exponent : 0;
    state->sticky = n.sticky;
    state->kind = n.kind;
}

INLINE void THE(start)(OWN LargestNumber *state) {
    state->digits = state->exponent = state->sticky = 0;
    state->kind = FINITE;
}

INLINE void THE(merge)(OWN LargestNumber *state, global const LargestNumber *other) {
    Number n = {other->digits, other->exponent, 0, other->sticky, other->kind};
    THE(offer)(state, n);
}

INLINE vmask THE(add)(THE(Lanes) *lanes, THE(Term) term) { return NO_LANE; }
INLINE vmask THE(join)(THE(Lanes) *lanes, const THE(Lanes) *other) { return NO_LANE; }
INLINE void THE(spill)(OWN LargestNumber *state, THE(Term) term, vmask refused) {}
INLINE void THE(drain)(OWN LargestNumber *state, const THE(Lanes) *lanes, int lane) {}
