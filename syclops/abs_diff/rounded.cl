// The ordinary lanes of |x - y|, in the dtype of `out`. `source` is the same dtype as `gap`.
#include "abs_diff/difference.cl"

#if x_IS_FLOAT || y_IS_FLOAT
#define ALWAYS_SETTLED                                                        \
    (OVERFLOW == OVERFLOW_INFINITY && out_IS_FLOAT && out_BITS == REAL_BITS && \
     x_DIGITS <= REAL_DIGITS && y_DIGITS <= REAL_DIGITS)

INLINE out_vbits ordinary_lanes(x_vbits x, y_vbits y, vmask *settled) {
    vreal a = x_real_value(x), b = y_real_value(y);
    vreal difference = a - b;
    *settled = x_fits_real(x) & y_fits_real(y);
#if out_IS_FLOAT && out_BITS < REAL_BITS
    vreal error = rounding_error(a, -b, difference);
    *settled &= MASK(error == error);  // it is NaN if the difference is not finite
    difference = round_to_odd(difference, error);
#elif !out_IS_FLOAT || out_BITS != REAL_BITS
    // The conversion may round, so the subtraction must not.
    *settled &= MASK(rounding_error(a, -b, difference) == 0);
#elif OVERFLOW != OVERFLOW_INFINITY
    *settled &= MASK(fabs(difference) <= REAL_MAX);
#endif
    return real_to_out(fabs(difference), settled);
}
#else
#ifdef COMMON
#define ALWAYS_SETTLED SOURCE_ALWAYS_SETTLES
#else
#define ALWAYS_SETTLED 0
#endif

INLINE out_vbits ordinary_lanes(x_vbits x, y_vbits y, vmask *settled) {
    gap_vbits gap = integer_gap(x, y, settled);
    return source_to_out(gap, settled);
}
#endif
