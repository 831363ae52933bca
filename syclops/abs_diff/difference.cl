// |x - y| in all lanes at once. Those that it cannot settle are left to absolute_difference.
// `gap` is the dtype that abs_diff gives the difference.
#ifndef DIFFERENCE_CL
#define DIFFERENCE_CL
#include "convert.cl"

#if defined(COMMON)
// COMMON is an integer type that holds both operands.
INLINE gap_vbits integer_gap(x_vbits x, y_vbits y, vmask *settled) {
    VECTOR(COMMON) a = CONVERT(COMMON, AS(x_int, x)), b = CONVERT(COMMON, AS(y_int, y));
    *settled = EVERY_LANE;
    return CONVERT(gap_uint, max(a, b)) - CONVERT(gap_uint, min(a, b));
}
#elif !x_IS_FLOAT && !y_IS_FLOAT
// uint64 with a signed dtype.
INLINE gap_vbits integer_gap(x_vbits x, y_vbits y, vmask *settled) {
    vulong a = CONVERT(ulong, AS(x_int, x)), b = CONVERT(ulong, AS(y_int, y));
    vulong unsigned_one = x_IS_SIGNED ? b : a;
    vulong signed_one = x_IS_SIGNED ? a : b;
    vlong negative = AS(long, signed_one) < 0;
    vulong difference = negative ? unsigned_one - signed_one : max(a, b) - min(a, b);
    // Subtracting a negative value adds its size, and that sum may wrap past 2^64.
    *settled = ~MASK(negative & (difference < unsigned_one));
    return difference;
}
#endif
#endif
