// An accumulator for rows.cl: the highest of reals, or NaN if there is any.
#include "_skeletons/operation.cl"

typedef vreal THE(Term);

INLINE void THE(add)(THE(Lanes) *lanes, vreal terms) {
    lanes->value = (terms > lanes->value) | (terms != terms) ? terms : lanes->value;
}

INLINE vmask THE(join)(THE(Lanes) *lanes, const THE(Lanes) *other) {
    THE(add)(lanes, other->value);
    return NO_LANE;
}
