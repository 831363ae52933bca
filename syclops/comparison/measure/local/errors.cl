// The local errors of x, |x - y| / (|y| + s), and those that all zeros would have. Here s is the
// largest of the typical sizes of the array, of the element's row, and of its column.
//
// The operand `squares_of_each` gets each square with its marks, or -1 where nothing counts. The
// maxima are found as the minima of inverted keys.
#include "accumulators.h"
#include "comparison/measure/local/keys.cl"
#include "comparison/measure/local/marks.cl"
#include "comparison/measure/local/reciprocal.cl"

// |y| + s is 2^exponent over `inverse`.
typedef struct { vint exponents; vfloat inverse; } Scales;

INLINE Scales scales_of(vuint expected, vuint typical) {
    Scales scales;
    scales.exponents = exponents_of(max(expected, typical));
    scales.inverse = reciprocal(over_power(expected, scales.exponents, 30) +
                                over_power(typical, scales.exponents, 30));
    return scales;
}

// The keys of sizes over their scales, with ERROR_BIAS. One too small for a key gets the smallest.
INLINE vuint error_keys(vuint sizes, Scales scales) {
    vfloat fraction = over_power(sizes, exponents_of(sizes), 0) * scales.inverse;
    vint exponents = max(exponents_of(sizes) - scales.exponents + ERROR_BIAS, (vint)4);
    vuint keys = (AS(uint, fraction) >> WIDENING) +
                 AS(uint, (exponents - FLOAT_BIAS) << SHORT_FRACTION_BITS);
    return sizes == 0 ? sizes : keys;
}

// An error of 100% is as wrong as can be, so that one wild element cannot excuse the others. The
// squares are scaled by 2^SQUARE_BITS, which keeps those of float64's errors in a float's range.
INLINE vfloat capped_squares(vuint errors) {
    vuint capped = min(errors, (vuint)((uint)ERROR_BIAS << SHORT_FRACTION_BITS));
    vfloat scaled = over_power(capped, ERROR_BIAS - SQUARE_BITS / 2, 62);
    return scaled * scaled;
}

INLINE vuint marked(vfloat squares, vuint distances, vuint expected, Scales scales, vmask finite) {
    const uint doubling = 1 << SHORT_FRACTION_BITS;
    vmask is_small = exponents_of(expected) + SMALL_BITS <= scales.exponents;
    vuint share = is_small ? (vuint)(LOST_BITS * doubling) : (vuint)doubling;
    vint lost = (distances + share >= expected) & MARK_LOST;
    vint accurate = (distances + ACCURATE_BITS * doubling <= expected) & MARK_ACCURATE;
    vmask stands_out = finite & (expected != 0) &
                       (exponents_of(expected) + NOISE_BITS >= scales.exponents);
    vmask strays = (distances != 0) & (exponents_of(distances) + NOISE_BITS >= scales.exponents);
    vint of_a_zero = (strays & MARK_LOST) | (finite & (distances == 0) & MARK_ACCURATE) | MARK_ZERO;
    vint marks = expected == 0 ? of_a_zero : (lost | accurate) & stands_out;
    return (AS(uint, squares) & ~MARKS) | AS(uint, marks);
}

INLINE vuint marks_of_signs(x_vbits x, y_vbits y, vuint expected, vmask finite) {
    vmask x_is_negative = x_IS_SIGNED ? MASK(AS(x_sint, x) < (x_sint)0) : NO_LANE;
    vmask is_negative = y_IS_SIGNED ? MASK(AS(y_sint, y) < (y_sint)0) : NO_LANE;
    vmask has_grown = (x_is_negative == is_negative) & (distance_keys(x, 0, finite) > expected);
    return AS(uint, (is_negative & MARK_NEGATIVE) | ((has_grown ^ is_negative) & MARK_ABOVE));
}

INLINE Terms terms(Cursor cursor, const Parameters *parameters) {
    Terms all;
    x_vbits x = x_load(cursor);
    y_vbits y = y_load(cursor);
    all.count = included_lanes(cursor) & y_is_finite(y);
    vmask finite = all.count & x_is_finite(x);
    vuint expected = expected_keys(y, all.count), distances = distance_keys(x, y, finite);
    vuint typical = max(few_load(cursor), many_load(cursor));
    Scales scales = scales_of(expected, max(typical, (vuint)(uint)parameters->array_size));

    vuint errors = error_keys(distances, scales);
    all.squares = capped_squares(errors);
    vuint stored = marked(all.squares, distances, expected, scales, finite);
    stored |= marks_of_signs(x, y, expected, finite);
    squares_of_each_store(cursor, all.count ? stored : AS(uint, (vfloat)-1));
    all.largest.keys = ~errors;
    all.largest.positions = lane_positions(cursor);
    all.largest.included = finite;
    all.largest_distance = ~distances;

    // These are at most 1, and matter only where they are near it, so a float holds them.
    vuint lifted = expected == 0 ? expected : max(expected, (vuint)(uint)parameters->least_value);
    vfloat of_zeros = over_power(lifted, scales.exponents, 60) * scales.inverse;
    all.zero_squares = of_zeros * of_zeros * (1 << SQUARE_BITS) + 0.5f;  // its limb cuts this
    all.zero_largest = ~AS(uint, of_zeros);
    all.zero_largest_distance = ~expected;
    return all;
}
