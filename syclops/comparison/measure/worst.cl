// An accumulator: the element with the largest size + error, or the earliest of several. With
// BY_KEY sizes are compared by their keys; else they are |x - y|, and are compared exactly.
#include "comparison/measure/witnesses.cl"

typedef struct {
    Elements elements;
    vreal size, error;
} THE(Term);

INLINE THE(Term) THE(term)(Elements some, vreal size, vreal error) {
    THE(Term) term = {some, size, error};
    return term;
}

INLINE vmask THE(add)(THE(Lanes) *worst, THE(Term) term) {
    // Ties are common, but a tie wins only if its position is earlier. `latest` is at or past every
    // position that the lanes hold, so ties need a look only if the walk has turned back from it.
    Elements some = term.elements;
    vmask among = some.among & MASK(term.size >= worst->size);
    vmask larger = among & MASK((term.size > worst->size) | (term.error > worst->error));
    if (!RARELY(ANY(larger) || (some.position < worst->latest.s0 && ANY(among)))) return NO_LANE;
    worst->latest.s0 = max(worst->latest.s0, some.position + (LANES - 1) * some.step);
    vlong position = positions_of(some);
    vmask earlier = MASK(term.error == worst->error) & MASK(position < worst->position);
    vmask worse = larger | (among & earlier);
    worst->size = SELECT(real_sint, worse, term.size, worst->size);
    worst->error = SELECT(real_sint, worse, term.error, worst->error);
    worst->position = SELECT(long, worse, position, worst->position);
    worst->x = SELECT(x_sint, worse, some.x, worst->x);
    worst->y = SELECT(y_sint, worse, some.y, worst->y);
    return NO_LANE;
}

INLINE void THE(spill)(OWN Worst *state, THE(Term) term, vmask refused) {}

INLINE void THE(start)(OWN Worst *state) {
    state->key = 0;
    state->element = witness(NOWHERE, 0, 0);
}

INLINE void THE(offer)(OWN Worst *state, Witness other, ulong key) {
    if (other.position == NOWHERE) return;
    if (state->element.position != NOWHERE) {
        // It is 1 if the other is worse, 0 for a tie, and otherwise -1.
        int order = THE(BY_KEY) ? (key > state->key) - (key < state->key)
                                : compare_distances(other, state->element);
        if (order < 0 || (order == 0 && other.position > state->element.position)) return;
    }
    state->key = key;
    state->element = other;
}

INLINE void THE(drain)(OWN Worst *state, const THE(Lanes) *worst, int lane) {
    Witness element = witness(LANE(long, worst->position, lane), LANE(x_uint, worst->x, lane),
                              LANE(y_uint, worst->y, lane));
    ulong key = THE(BY_KEY) ? size_key(real_number(LANE(real, worst->size, lane))) : 0;
    THE(offer)(state, element, key);
}

INLINE void THE(merge)(OWN Worst *state, global const Worst *other) {
    THE(offer)(state, other->element, other->key);
}
