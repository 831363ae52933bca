// KL(softmax(y) to softmax(x)) of each row, whose largest values are x_top and y_top.
//
// Each weight e^(value - top) is rounded correctly to WEIGHT_DIGITS, and all sums of them are
// exact, so every device gives the same bits. docs/proofs.md, "KL".
#include "accumulators.h"
#include "comparison/measure/logits.cl"
#include "functions/exp_log.cl"
#include "functions/from_sums.cl"

// Zero if the value lies over DEPTH below the top, or is -inf.
OUTLINE Number wide_weight(Number value, Number top) {
    Number zero = finite_number(0, 0, 0);
    if (value.kind != FINITE) return zero;
    Ball gap = minus(ball_of(value), ball_of(top));
    Ball above_cutoff = plus(gap, ball_of_long(DEPTH));
    if (above_cutoff.negative && !has_no_digits(above_cutoff)) return zero;
    Number weight = midpoint(exp_of(gap));
    bool inexact;
    int unit = top_exponent(weight) + 1 - WEIGHT_DIGITS;
    return finite_number(round_to_unit(weight, unit, ROUND_NEAREST, &inexact), unit, 0);
}

#if REAL_BITS == 64
// As wide_weight, in the lanes that it leaves `settled`.
INLINE vreal weights(vreal values, vreal top, vmask *settled) {
    vreal gap = values - top;
    vreal error = rounding_error(values, -top, gap);
    vlong is_deep = (gap < -DEPTH) | (values == -INFINITY);
    vreal scale;
    Estimate e = fast_exp(gap, error, &scale);
    // Adding half of the last place that is kept, and clearing the bits below it, rounds e.high.
    const int dropped = REAL_DIGITS - WEIGHT_DIGITS;
    vulong raised = AS(ulong, e.high) + (1UL << (dropped - 1));
    vreal rounded = AS(real, (raised >> dropped) << dropped);
    // That is right if the true value is surely less than half such a place away. e.high lies
    // between 1/2 and 2, so the place has one of two sizes.
    vreal half_place =
        e.high < 1 ? (vreal)power_of_two(-WEIGHT_DIGITS - 1) : (vreal)power_of_two(-WEIGHT_DIGITS);
    vlong is_clear =
        (fabs(e.high - rounded + e.low) < half_place - 2 * e.slack) & (gap > max(-DEPTH, -600));
    *settled &= MASK(is_deep | is_clear);
    return is_deep ? (vreal)0 : rounded * scale;
}
#else
INLINE vreal weights(vreal values, vreal top, vmask *settled) {
    *settled = NO_LANE;
    return 0;
}
#endif

INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    Terms all;
    x_vbits x = x_load(cursor), x_top = x_top_load(cursor);
    y_vbits y = y_load(cursor), y_top = y_top_load(cursor);
    vmask included = logit_lanes(cursor, x, y);
    vmask settled =
        included & x_fits_real(x) & y_fits_real(y) & x_fits_real(x_top) & y_fits_real(y_top);
    VECTOR(real_uint) x_weights =
        AS(real_uint, weights(x_real_value(x), x_real_value(x_top), &settled));
    VECTOR(real_uint) y_weights =
        AS(real_uint, weights(y_real_value(y), y_real_value(y_top), &settled));
    vmask finite = settled & x_is_finite(x) & y_is_finite(y);
    all.hard = included & ~settled;
    all.count = included;
    // `finish` sees only the State, so an accumulator of the lowest key carries each top to it.
    // Every element of a row gives the same key, which is the top with its bits inverted.
    all.x_peak = ~x_top;
    all.y_peak = ~y_top;
    all.impossible = included & y_is_finite(y) & ~x_is_finite(x);
    all.x_total = x_total_value(x_weights, settled);
    all.y_total = y_total_value(y_weights, settled);
    all.x_weighted = x_weighted_product(y_weights, x, finite);
    all.y_weighted = y_weighted_product(y_weights, y, finite);
    return all;
}

#define HAS_HARD_LANES
OUTLINE void add_hard(OWN State *state, Cursor cursor, vmask hard, const Parameters *parameters) {
    x_vbits x = x_load(cursor), x_top = x_top_load(cursor);
    y_vbits y = y_load(cursor), y_top = y_top_load(cursor);
    for (int lane = 0; lane < LANES; lane++) {
        if (!LANE(int, hard, lane)) continue;
        Number a = x_number(LANE(x_uint, x, lane)), e = y_number(LANE(y_uint, y, lane));
        Number weight = wide_weight(e, y_number(LANE(y_uint, y_top, lane)));
        add_number(x_total_fixed(&state->x_total),
                   wide_weight(a, x_number(LANE(x_uint, x_top, lane))));
        add_number(y_total_fixed(&state->y_total), weight);
        if (a.kind != FINITE || e.kind != FINITE) continue;
        add_product(x_weighted_fixed(&state->x_weighted), weight, a);
        add_product(y_weighted_fixed(&state->y_weighted), weight, e);
    }
}

// With the weights w of y, it is sum(w (y - y_top - x + x_top)) / y_total + log(x_total / y_total).
INLINE out_uint finish(OWN State *state, const Parameters *parameters, int *fault) {
    if (state->count.value == 0) return quiet_nan_bits(out_format());
    if (state->impossible.value) return infinity_bits(out_format());
    Fixed weighted = y_weighted_fixed(&state->y_weighted);
    Fixed y_total = y_total_fixed(&state->y_total);
    carry_digits(y_total);
    if (*y_total.high == 0) return 0;
    Number minus_y_top = y_number(~state->y_peak.key);
    minus_y_top.negative ^= 1;
    Number minus_one = finite_number(1, 0, true);
    add_multiple(weighted, x_weighted_fixed(&state->x_weighted), minus_one);
    add_multiple(weighted, y_total, minus_y_top);
    add_multiple(weighted, y_total, x_number(~state->x_peak.key));
    Ball total = ball_of_sum(y_total);
    Ball ratio = over(ball_of_sum(x_total_fixed(&state->x_total)), total);
    Ball kl = plus(over(ball_of_sum(weighted), total), log_of(ratio));
    if (kl.negative || has_no_digits(kl)) return 0;
    return encode(midpoint(kl), out_format(), ROUND_NEAREST, OVERFLOW_INFINITY, fault);
}
