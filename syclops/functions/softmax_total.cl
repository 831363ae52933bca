// An accumulator: the total of a softmax's row, on balls. It is `tops` + `rest`: the number of the
// row's largest values, and e^(x - top) for the others. Its Lanes hold nothing.
#include "_skeletons/operation.cl"
#include "functions/exp_log.cl"

typedef struct { x_vbits x; vmask counted; } THE(Term);

INLINE Ball rest_of(SoftmaxTotal total) {
    float radius = as_float((uint)total.radius);
    return (Ball){total.high, total.middle, total.low, total.exponent, 0, radius};
}

INLINE SoftmaxTotal with_rest(SoftmaxTotal total, Ball rest) {
    return (SoftmaxTotal){total.top, total.tops, total.has_nan, rest.high, rest.middle, rest.low,
                          rest.exponent, as_uint(rest.radius)};
}

INLINE x_uint key_of(ulong bits) { return x_ordered(SPLAT(x_uint, bits)).s0; }

OUTLINE SoftmaxTotal joined_totals(SoftmaxTotal a, SoftmaxTotal b) {
    if (a.has_nan || !b.tops) return a;
    if (b.has_nan || !a.tops) return b;
    SoftmaxTotal upper = key_of(a.top) >= key_of(b.top) ? a : b;
    SoftmaxTotal lower = key_of(a.top) >= key_of(b.top) ? b : a;
    Ball rest = rest_of(upper);
    if (key_of(a.top) == key_of(b.top)) {
        upper.tops += lower.tops;
        return with_rest(upper, plus(rest, rest_of(lower)));
    }
    if (x_number(upper.top).kind != FINITE) return upper;
    Ball gap = minus(ball_of(x_number(lower.top)), ball_of(x_number(upper.top)));
    bool is_one_term = lower.tops == 1 && is_exact_zero(rest_of(lower));
    if (is_one_term && !has_no_digits(rest) && is_below(gap, rest.exponent))
        return with_rest(upper, widened(rest, rest.exponent));
    Ball share = exp_of(gap);
    if (!is_one_term) share = times(share, plus(ball_of_long(lower.tops), rest_of(lower)));
    return with_rest(upper, plus(rest, share));
}

INLINE vmask THE(add)(THE(Lanes) *lanes, THE(Term) term) { return term.counted; }

OUTLINE void THE(spill)(OWN SoftmaxTotal *state, THE(Term) term, vmask refused) {
    for (int lane = 0; lane < LANES; lane++) {
        x_uint x = LANE(x_uint, term.x, lane);
        SoftmaxTotal one = {x, 1, x_number(x).kind == UNDEFINED, 0, 0, 0, 0, 0};
        if (LANE(int, refused, lane)) *state = joined_totals(*state, one);
    }
}

INLINE void THE(start)(OWN SoftmaxTotal *state) {
    *state = (SoftmaxTotal){0, 0, 0, 0, 0, 0, 0, 0};
}

INLINE void THE(drain)(OWN SoftmaxTotal *state, const THE(Lanes) *lanes, int lane) {}

INLINE void THE(merge)(OWN SoftmaxTotal *state, global const SoftmaxTotal *other) {
    *state = joined_totals(*state, *other);
}
