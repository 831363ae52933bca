// Whether any x is outside the tolerance of its y. An operand named `passes` gets each verdict.
#include "accumulators.h"
#include "comparison/measure/verdict.cl"

// A float that is at most |y| in size, if y is a finite float.
INLINE vfloat roughly(y_vbits y) {
#if !y_IS_FLOAT
    return 0;
#elif y_BITS <= 32
    return y_widen(y);
#else
    // The device may have no doubles, so this works on the bits. It cuts the fraction short,
    // changes the exponent's bias, and clamps the result between zero and infinity.
    vlong shortened = AS(long, y_magnitude(y) >> (DOUBLE_FRACTION_BITS - FLOAT_FRACTION_BITS));
    vlong bits = shortened - ((long)(DOUBLE_BIAS - FLOAT_BIAS) << FLOAT_FRACTION_BITS);
    return AS(float, CONVERT(int, min(max(bits, (vlong)0), (vlong)FLOAT_INFINITY_BITS)));
#endif
}

INLINE Terms terms(Cursor cursor, const Parameters *tolerance) {
    Terms all;
    y_vbits y = y_load(cursor);
    vmask included = included_lanes(cursor);
    vmask passes = verdicts(cursor, x_load(cursor), y, tolerance);
    all.included = included;
    all.failed = included & ~passes;
#ifdef passes_BITS
    passes_store(cursor, CONVERT(uchar, passes & 1));
#endif
    all.energy = included ? roughly(y) : (vfloat)0;
    return all;
}

#ifndef passes_BITS
#define HAS_EARLY_END
INLINE bool is_decided(const Lanes *lanes) { return ANY(lanes->failed.value); }
#endif
