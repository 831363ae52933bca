// The norms on exact sums and balls, for the results that norm.cl leaves. rms_norm has a total of
// zero. docs/proofs.md, "The norms".
//
// Each result is N weight / sqrt(V) + bias, where N = n x - total, and
// V = n squares - total^2 + n^2 eps.
#include "accumulators.h"
#include "functions/from_sums.cl"
#include "functions/value.cl"

// The last three sums take no terms. They are room for exact products.
INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    x_vbits x = x_load(cursor);
    vmask present = included_lanes(cursor);
    return (Terms){total_value(x, CENTRED ? present : NO_LANE), squares_product(x, x, present),
                   first_value(0, NO_LANE), second_value(0, NO_LANE), third_value(0, NO_LANE)};
}

#if AMENDS
typedef struct {
    long count;
    Ball root;  // of V
} Row;

INLINE Number opposite(Number n) {
    n.negative ^= 1;
    return n;
}

// It leaves V in the place of the squares.
OUTLINE void prepare(Row *row, OWN State *state, const Parameters *parameters) {
    Fixed squares = squares_fixed(&state->squares), eps = first_fixed(&state->first);
    Number count = finite_number(parameters->count, 0, 0);
    to_spread(squares, total_fixed(&state->total), parameters->count);
    add_product(eps, eps_number(parameters->eps), count);
    add_multiple(squares, eps, count);
    *row = (Row){parameters->count, root_of(ball_of_sum(squares))};
}

// The result less an anchor that it is very near, from the exact
// (N weight)^2 - (anchor - bias)^2 V.
OUTLINE Ball distance_from(Number anchor, Number weight, Number bias, Ball scaled, Ball root,
                           OWN State *state) {
    Fixed first = first_fixed(&state->first), second = second_fixed(&state->second),
          excess = third_fixed(&state->third);
    clear(second);
    clear(excess);
    add_multiple(second, first, weight);
    carry_digits(second);
    for (long i = *second.low; i < *second.high; i++)
        add_multiple(excess, second, digit_of(second, i));
    clear(second);
    add_multiple(second, squares_fixed(&state->squares), anchor);
    add_multiple(second, squares_fixed(&state->squares), opposite(bias));
    add_multiple(excess, second, opposite(anchor));
    add_multiple(excess, second, bias);
    Ball other = times(minus(ball_of(anchor), ball_of(bias)), root);
    return over(ball_of_sum(excess), times(root, plus(scaled, other)));
}

// As IEEE 754 would have it, where a factor or the bias is a zero or not finite.
INLINE float kind_of(Number n) {
    float size = n.kind == UNDEFINED ? NAN : n.kind == INFINITE ? INFINITY : n.digits != 0;
    return n.negative ? -size : size;
}

OUTLINE out_uint normalise_one(const Row *row, OWN State *state, Number x, Number weight,
                               Number bias, int *fault) {
    Fixed numerator = first_fixed(&state->first);
    long flags = *squares_fixed(&state->squares).flags;
    if (flags & SAW_NAN || (flags & SAW_PLUS_INFINITY && (CENTRED || x.kind != FINITE)))
        return round_float(NAN, fault);
    if (flags & SAW_PLUS_INFINITY) return round_float(kind_of(x) * 0 * kind_of(weight), fault);
    if (is_exact_zero(row->root)) return round_float(NAN, fault);
    clear(numerator);
    add_multiple(numerator, total_fixed(&state->total), finite_number(1, 0, 1));
    add_product(numerator, x, finite_number(row->count, 0, 0));
    Ball centred = ball_of_sum(numerator);
    float factor = (CENTRED ? kind_of(midpoint(centred)) : kind_of(x)) * kind_of(weight);
    if (!(fabs(factor) == 1 && bias.kind == FINITE)) {
        if (factor != 0 || !bias.digits) return round_float(factor + kind_of(bias), fault);
        return encode(bias, out_format(), ROUNDING, OVERFLOW, fault);
    }
    Ball scaled = times(centred, ball_of(weight));
    Value value = {ball_of(bias), over(scaled, row->root)};
    int first_fault = FAULT_NONE;
    out_uint result = round_value(value, &first_fault);
    if (first_fault != FAULT_UNDECIDED) {
        *fault = first_fault;
        return result;
    }
    // It is a hair from a tie, or the bias cancels nearly all of it.
    Ball sum = plus(value.base, value.tail);
    Number anchor = finite_number(0, 0, 0);
    if (!has_no_digits(sum) && ball_top(sum) > ball_top(value.tail) - 100) {
        bool inexact;
        int unit = max(ball_top(sum) - out_DIGITS, out_UNIT - 1);
        anchor = finite_number(round_to_unit(midpoint(sum), unit, ROUND_NEAREST, &inexact), unit,
                               sum.negative);
    }
    value =
        (Value){ball_of(anchor), distance_from(anchor, weight, bias, scaled, row->root, state)};
    return round_value(value, fault);
}

OUTLINE out_uint evaluate(const Row *row, OWN State *state, Cursor cursor, int lane, int *fault) {
    return normalise_one(row, state, x_number(LANE(x_uint, x_load(cursor), lane)),
                         weight_number(LANE(weight_uint, weight_load(cursor), lane)),
                         bias_number(LANE(bias_uint, bias_load(cursor), lane)), fault);
}
#endif
