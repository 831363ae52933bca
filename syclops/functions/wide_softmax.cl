// softmax, log_softmax and logsumexp on balls, for the results that softmax.cl leaves.
#include "accumulators.h"
#include "functions/counted.cl"
#include "functions/value.cl"

INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    Terms all;
#if !AMENDS
    all.total.x = x_load(cursor);
    all.total.counted = COUNTED_LANES(cursor, all.total.x);
#endif
    return all;
}

#if AMENDS
typedef struct {
    x_uint top;
    long tops;  // none, if nothing counts
    bool has_nan;
    Ball rest, whole;  // `whole` is the total, or its log
} Row;

OUTLINE void prepare(Row *row, OWN State *state, const Parameters *parameters) {
    SoftmaxTotal total = state->total;
    *row = (Row){total.top, total.tops, total.has_nan, rest_of(total)};
    if (!row->tops || x_number(row->top).kind != FINITE) return;
    Ball beyond_one = plus(ball_of_long(row->tops - 1), row->rest);
    row->whole = KIND == KIND_SOFTMAX ? plus(beyond_one, ball_of_long(1)) : log1p_of(beyond_one);
}

// For a finite x in a row whose top is finite.
INLINE Value wide_value(const Row *row, Ball x) {
    Ball top = ball_of(x_number(row->top)), gap = minus(x, top);
    if (KIND == KIND_LOGSUMEXP)
        return (Value){has_no_digits(top) ? ball_of_long(0) : top, row->whole};
    if (KIND == KIND_LOG_SOFTMAX) {
        if (is_exact_zero(gap)) gap = ball_of_long(0);
        if (gap.radius == 0)
            return (Value){gap, is_exact_zero(row->whole) ? gap : negated(row->whole)};
        bool is_x_larger = ball_top(x) > ball_top(top);
        return (Value){is_x_larger ? x : negated(top),
                       minus(is_x_larger ? negated(top) : x, row->whole)};
    }
    if (!is_exact_zero(gap)) return just(over(exp_of(gap), row->whole));
    Ball share = over(ball_of_long(1), ball_of_long(row->tops));
    return (Value){share, negated(times(share, over(row->rest, row->whole)))};
}

OUTLINE out_uint evaluate(const Row *row, OWN State *state, Cursor cursor, int lane, int *fault) {
    bool is_finite = x_number(row->top).kind == FINITE;
#if KIND == KIND_LOGSUMEXP
    if (row->has_nan) return round_float(NAN, fault);
    if (!row->tops || !is_finite) return round_float(row->tops ? INFINITY : -INFINITY, fault);
    x_uint x = row->top;
#else
    x_vbits bits = x_load(cursor);
    x_uint x = LANE(x_uint, bits, lane);
    bool is_counted = LANE(int, COUNTED_LANES(cursor, bits), lane);
    // One +inf takes all, and two cannot be weighed.
    bool takes_all = !is_finite && x == row->top;
    if (!row->tops || (is_counted && (row->has_nan || (takes_all && row->tops > 1))))
        return round_float(NAN, fault);
    if (is_counted && takes_all) return round_float(KIND == KIND_SOFTMAX, fault);
    if (!is_counted || !is_finite) return round_float(KIND == KIND_SOFTMAX ? 0 : -INFINITY, fault);
#endif
    return round_value(wide_value(row, ball_of(x_number(x))), fault);
}
#endif
