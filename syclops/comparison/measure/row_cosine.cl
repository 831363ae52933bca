// The cosine of each row's finite pairs; NaN for a row that the mask leaves out.
#include "accumulators.h"
#include "functions/from_sums.cl"

INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    Terms all;
    x_vbits x = x_load(cursor);
    y_vbits y = y_load(cursor);
    all.count = included_lanes(cursor);
    vmask finite = all.count & x_is_finite(x) & y_is_finite(y);
    all.actual_squares = actual_squares_product(x, x, finite);
    all.expected_squares = expected_squares_product(y, y, finite);
    all.products = products_product(x, y, finite);
    return all;
}

INLINE out_uint finish(OWN State *state, const Parameters *parameters, int *fault) {
    if (state->count.value == 0) return quiet_nan_bits(out_format());
    Ball a = ball_of_sum(actual_squares_fixed(&state->actual_squares));
    Ball e = ball_of_sum(expected_squares_fixed(&state->expected_squares));
    // Two rows of zeros have the cosine 1, and a row of zeros beside any other has 0.
    Ball cosine = ball_of_long(has_no_digits(a) && has_no_digits(e) ? 1 : 0);
    if (!has_no_digits(a) && !has_no_digits(e))
        cosine = over(ball_of_sum(products_fixed(&state->products)), root_of(times(a, e)));
    return encode(midpoint(cosine), out_format(), ROUND_NEAREST, OVERFLOW_INFINITY, fault);
}
