// An accumulator: the first largest value of the dtype `own`, and the other side's value there.
#include "_skeletons/operation.cl"

typedef struct {
    THE(own_vbits) own;
    THE(other_vbits) other;
    vlong positions;
    vmask included;
} THE(Term);

INLINE vmask THE(add)(THE(Lanes) *lanes, THE(Term) term) {
    THE(own_vbits) keys = THE(own_ordered)(term.own);
    vmask among = term.included & MASK(keys >= lanes->key);
    if (!ANY(among)) return NO_LANE;
    vmask better = among & (MASK(keys > lanes->key) | MASK(term.positions < lanes->position));
    lanes->key = SELECT(THE(own_sint), better, keys, lanes->key);
    lanes->own = SELECT(THE(own_sint), better, term.own, lanes->own);
    lanes->other = SELECT(THE(other_sint), better, term.other, lanes->other);
    lanes->position = SELECT(long, better, term.positions, lanes->position);
    return NO_LANE;
}

INLINE void THE(spill)(OWN Top *state, THE(Term) term, vmask refused) {}

INLINE void THE(start)(OWN Top *state) {
    state->key = state->own = state->other = 0;
    state->position = NOWHERE;
}

INLINE void THE(offer)(OWN Top *state, Top top) {
    if (top.key > state->key || (top.key == state->key && top.position < state->position))
        *state = top;
}

INLINE void THE(drain)(OWN Top *state, const THE(Lanes) *lanes, int lane) {
    Top top = {.key = LANE(THE(own_uint), lanes->key, lane),
               .position = LANE(long, lanes->position, lane),
               .own = LANE(THE(own_uint), lanes->own, lane),
               .other = LANE(THE(other_uint), lanes->other, lane)};
    THE(offer)(state, top);
}

INLINE void THE(merge)(OWN Top *state, global const Top *other) { THE(offer)(state, *other); }
