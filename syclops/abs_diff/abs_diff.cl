// out = |x - y|. `source` is the dtype of the difference before any dtype= is applied.
#include "convert.cl"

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
#elif defined(COMMON)
// COMMON is an integer type that holds both operands.
#define ALWAYS_SETTLED SOURCE_ALWAYS_SETTLES

INLINE out_vbits ordinary_lanes(x_vbits x, y_vbits y, vmask *settled) {
    VECTOR(COMMON) a = CONVERT(COMMON, AS(x_int, x)), b = CONVERT(COMMON, AS(y_int, y));
    *settled = EVERY_LANE;
    return source_to_out(CONVERT(source_uint, max(a, b)) - CONVERT(source_uint, min(a, b)),
                         settled);
}
#else
// uint64 with a signed dtype.
#define ALWAYS_SETTLED 0

INLINE out_vbits ordinary_lanes(x_vbits x, y_vbits y, vmask *settled) {
    vulong a = CONVERT(ulong, AS(x_int, x)), b = CONVERT(ulong, AS(y_int, y));
    vulong unsigned_one = x_IS_SIGNED ? b : a;
    vulong signed_one = x_IS_SIGNED ? a : b;
    vlong negative = AS(long, signed_one) < 0;
    vulong difference = negative ? unsigned_one - signed_one : max(a, b) - min(a, b);
    // Subtracting a negative value adds its size, and that sum may wrap past 2^64.
    *settled = ~MASK(negative & (difference < unsigned_one));
    return source_to_out(difference, settled);
}
#endif

INLINE out_vbits apply(Cursor cursor, const Parameters *parameters, Faults *faults) {
    x_vbits x = x_load(cursor);
    y_vbits y = y_load(cursor);
    vmask settled;
    out_vbits result = ordinary_lanes(x, y, &settled);
    if (ALWAYS_SETTLED) return result;
    if (ALL(settled)) return result;

    UNPACK(x_uint, xs, x);
    UNPACK(y_uint, ys, y);
    UNPACK(int, done, settled);
    UNPACK(out_uint, results, result);
    for (int lane = 0; lane < cursor.count; lane++) {
        if (done[lane]) continue;
        Number difference = absolute_difference(x_number(xs[lane]), y_number(ys[lane]));
        results[lane] = number_to_out(difference, cursor, lane, faults);
    }
    return VLOAD(results);
}
