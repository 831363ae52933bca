// layer_norm in vectors, and rms_norm as that with a mean of zero. docs/proofs.md, "The norms".
//
// The first pass finds a rough mean, the centre. The second adds up the distances from that, and
// their squares.
#include "accumulators.h"
#include "functions/pairs.cl"

// x - centre - shift is x less the mean. Times `scale` it errs by `error` of itself, plus `floor`.
// An `error` below zero leaves the row unsettled.
typedef struct { vreal centre, error, floor; Pair shift, scale; } Row;

#define REAL_PARAMETER(bits) ((vreal)PASTE(as_, real)((real_uint)parameters->bits))
#define PAIR_PARAMETER(name) pair_of(REAL_PARAMETER(name##_high), REAL_PARAMETER(name##_low))

// Where a weight is zero, the sign of z still gives that of the result.
INLINE vmask has_sure_sign(vreal z, vreal weight, const Row *row) {
    return CENTRED ? MASK((weight != 0) | ~(fabs(z) < 2 * row->floor)) : EVERY_LANE;
}

#if HAS_QUICK_PATH
INLINE vreal centre_of(Estimate sum, const Parameters *parameters) {
    return sum.high / REAL_PARAMETER(count_high);
}

INLINE void add_distances(Lanes *lanes, vreal x, const Row *row, vmask present) {
    vreal distance = SELECT(long, present, CENTRED ? x - row->centre : x, (vreal)0);
    if (CENTRED) total_add(&lanes->total, distance);
    squares_add(&lanes->squares, distance * distance);
}

INLINE void learn_moments(Row *row, Estimate total, Estimate squares,
                          const Parameters *parameters) {
    vreal count = REAL_PARAMETER(count_high);
    vreal shift = total.high / count, mean_square = squares.high / count;
    vreal divisor = mean_square - shift * shift + REAL_PARAMETER(eps_high);
    row->shift.high = shift;
    row->scale.high = 1 / sqrt(divisor);
    vreal loss = mean_square * row->scale.high * row->scale.high;
    // The slacks count as far as they move the mean square, or the mean, beside the divisor.
    vreal slack = fma(squares.slack, row->scale.high, total.slack) * row->scale.high / count;
    vlong is_safe = (loss >= 0) & (loss < 0x1p20) & (divisor > 0x1p-900);
    vreal error = is_safe ? (9 * 0x1p-53 + slack) * (2 * loss + 1) : (vreal)-1;
    vreal floor = CENTRED ? fma(sqrt(loss), (vreal)(10 * 0x1p-53), slack) : (vreal)0;
    // With an infinity or a NaN in the row, IEEE 754's results are the true ones.
    row->error = mean_square <= REAL_MAX ? error : (vreal)0;
    row->floor = mean_square <= REAL_MAX ? floor : (vreal)0;
}

INLINE out_vbits normalised_values(vreal x, vreal weight, vreal bias, const Row *row,
                                   vmask *settled) {
    vreal z = (CENTRED ? x - row->centre - row->shift.high + 0 : x) * row->scale.high;
    vreal y = fma(z, weight, bias);
    vreal reach = fma(fabs(weight), fma(fabs(z), row->error, row->floor), fabs(y) * 0x1p-51);
    *settled &= MASK((reach <= REAL_MAX) | (z != z)) & has_sure_sign(z, weight, row);
    return round_between(y - reach, -(-y - reach), settled);
}

#else
INLINE Pair mean_of(Estimate sum, const Parameters *parameters) {
    return tidied(pair_over(pair_of(sum.high, sum.low), PAIR_PARAMETER(count)));
}

INLINE vreal centre_of(Estimate sum, const Parameters *parameters) {
    return mean_of(sum, parameters).high;
}

INLINE Pair distance_of(vreal x, const Row *row) {
    return CENTRED ? sum_of(x, -row->centre) : pair_of(x, 0);
}

INLINE void add_distances(Lanes *lanes, vreal x, const Row *row, vmask present) {
    Pair distance = either_pair(CONVERT(real_sint, present), distance_of(x, row), pair_of(0, 0));
    Pair square = product_of(distance.high, distance.high);
    if (CENTRED) {
        total_add(&lanes->total, distance.high);
        total_add_from(&lanes->total, distance.low, 1);
        square.low = fma(2 * distance.high, distance.low, square.low);
    }
    squares_add(&lanes->squares, square.high);
    squares_add_from(&lanes->squares, square.low, 1);
}

INLINE void learn_moments(Row *row, Estimate total, Estimate squares,
                          const Parameters *parameters) {
    Pair shift = mean_of(total, parameters), shift_squared = pair_times(shift, shift);
    Pair raised = pair_plus(mean_of(squares, parameters), PAIR_PARAMETER(eps));
    Pair divisor = pair_plus(raised, opposite_pair(shift_squared));
    divisor = sum_of(divisor.high, divisor.low);
    row->shift = shift;
    row->scale = tidied(pair_reciprocal_root(divisor));
    vreal per_element = reciprocal_of(REAL_PARAMETER(count_high)), scale = row->scale.high;
    // Unless the sum is exactly zero, its mean may have underflowed.
    vpower may_underflow = (total.high != 0) | (total.slack != 0);
    vreal shift_error = may_underflow ? (vreal)power_of_two(LOWEST_NORMAL_POWER) : (vreal)0;
    shift_error = fma(total.slack, per_element, shift_error);
    shift_error = fma(fabs(shift.high), (vreal)(48 * SQUARED_ROUNDOFF), shift_error);
    vreal divisor_error = squares.slack * per_element;
    divisor_error = fma(2 * fabs(shift.high) + shift_error, shift_error, divisor_error);
    divisor_error = fma(raised.high, (vreal)(36 * SQUARED_ROUNDOFF), divisor_error);
    vreal scale_error = divisor_error * scale * scale * 0.5625f;
    vpower is_safe = (divisor.high > SMALLEST_SAFE) & (raised.high < 1 / SMALLEST_SAFE) &
                     (scale_error < 0x1p-20f);
    row->error = is_safe ? scale_error + 48 * SQUARED_ROUNDOFF : (vreal)-1;
    row->floor = CENTRED ? shift_error * scale * 1.125f : (vreal)0;
}

INLINE out_vbits normalised_values(vreal x, vreal weight, vreal bias, const Row *row,
                                   vmask *settled) {
    Pair centred = distance_of(x, row);
    if (CENTRED) {
        centred = pair_plus(centred, opposite_pair(row->shift));
        centred = sum_of(centred.high + 0, centred.low);
    }
    Pair z = pair_times(centred, row->scale), product = pair_times_real(z, weight);
    Pair y = pair_plus_real(product, bias);
    vreal margin = fma(fabs(weight), fma(fabs(z.high), row->error, row->floor),
                       fabs(y.high) * (4 * SQUARED_ROUNDOFF));
    // Nothing may have underflowed, unless it is zero in theory.
    vreal least = min(fabs(z.high), fabs(product.high));
    vpower is_whole = (least > SMALLEST_SAFE) | (weight == 0) | (centred.high == 0);
    *settled &= MASK(is_whole) & has_sure_sign(z.high, weight, row);
    // A floor that is not zero must not vanish in the margin.
    *settled &= MASK((centred.high != 0) | (row->floor == 0) | (margin > SMALLEST_SAFE));
    return round_pair(y, margin, settled);
}
#endif

#define IS_FOR_CENTRE(pass) (CENTRED && (pass) == 0)

INLINE void take(Lanes *lanes, Cursor cursor, const Row *row, const Parameters *parameters,
                 int pass) {
    x_vbits bits = x_load(cursor);
    // An integer that no real holds spoils the row, which only happens in pairs.
    vreal x = SELECT(real_sint, x_fits_real(bits), x_real_value(bits), (vreal)NAN);
    vmask present = present_lanes(cursor);
    if (IS_FOR_CENTRE(pass)) rough_add(&lanes->rough, SELECT(real_sint, present, x, (vreal)0));
    else add_distances(lanes, x, row, present);
}

INLINE void learn(Row *row, const Lanes *lanes, const Parameters *parameters, int pass) {
    if (IS_FOR_CENTRE(pass)) {
        row->centre = centre_of(rough_less(&lanes->rough, 0), parameters);
        return;
    }
    Estimate total = CENTRED ? total_less(&lanes->total, 0) : (Estimate){0, 0, 0};
    learn_moments(row, total, squares_less(&lanes->squares, 0), parameters);
}

INLINE out_vbits apply(Cursor cursor, const Row *row, vmask *settled) {
    weight_vbits weight = weight_load(cursor);
    bias_vbits bias = bias_load(cursor);
    *settled = MASK(row->error >= 0) & weight_fits_real(weight) & bias_fits_real(bias);
    return normalised_values(x_real_value(x_load(cursor)), weight_real_value(weight),
                             bias_real_value(bias), row, settled);
}
