// Which expected values have a say in the default tolerance.
#include "accumulators.h"

// A float that is at most |y| in size, if y is a finite float.
INLINE vfloat rough_size(y_vbits y) {
#if !y_IS_FLOAT
    return 0;
#elif y_BITS <= 32
    return fabs(y_widen(y));
#else
    // The device may have no doubles, so this works on the bits. It cuts the fraction short,
    // changes the exponent's bias, and clamps the result between zero and infinity.
    vlong shortened = AS(long, y_magnitude(y) >> (DOUBLE_FRACTION_BITS - FLOAT_FRACTION_BITS));
    vlong bits = shortened - ((long)(DOUBLE_BIAS - FLOAT_BIAS) << FLOAT_FRACTION_BITS);
    return AS(float, CONVERT(int, min(max(bits, (vlong)0), (vlong)FLOAT_INFINITY_BITS)));
#endif
}

// Whether a finite y may stand for an infinity.
INLINE vmask may_be_a_fill(y_vbits y) {
    vmask is_negative = MASK(AS(y_sint, y) < (y_sint)0);
    vfloat least = is_negative ? (vfloat)LEAST_NEGATIVE_FILL : (vfloat)LEAST_POSITIVE_FILL;
    return rough_size(y) >= least;
}
