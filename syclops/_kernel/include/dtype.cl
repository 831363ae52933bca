// A template, included once for each dtype in a program: THE(number) becomes x_number, and so on.
// Values travel as their bits. These functions give them meaning.
#include "number.cl"

typedef VECTOR(THE(uint)) THE(vbits);

INLINE Format THE(format)(void) {
    Format f = {THE(BITS), THE(DIGITS), THE(UNIT),
                THE(IS_FLOAT), THE(IS_SIGNED), THE(HAS_INFINITY)};
    return f;
}

INLINE Number THE(number)(THE(uint) bits) { return decode(bits, THE(format)()); }

// The bits without a float's sign, or an integer's absolute value. They order as |value| does.
INLINE THE(vbits) THE(magnitude)(THE(vbits) bits) {
#if THE(IS_FLOAT)
    return bits & SPLAT(THE(uint), low_bits(THE(BITS) - 1));
#else
    return abs(AS(THE(int), bits));
#endif
}

INLINE vmask THE(is_finite)(THE(vbits) bits) {
#if THE(IS_FLOAT)
    return MASK(THE(magnitude)(bits) <= SPLAT(THE(uint), largest_float_bits(THE(format)())));
#else
    return EVERY_LANE;
#endif
}

INLINE vmask THE(is_nan)(THE(vbits) bits) {
#if THE(IS_FLOAT)
    // Infinity, if the dtype has one, follows the largest finite value. Every later code is a NaN.
    THE(uint) last_number = largest_float_bits(THE(format)()) + (THE(HAS_INFINITY) ? 1 : 0);
    return MASK(THE(magnitude)(bits) > last_number);
#else
    return NO_LANE;
#endif
}

// Unsigned keys that order as the values do. The two zeros are one value.
INLINE THE(vbits) THE(ordered)(THE(vbits) bits) {
    // This is the sign bit, and also the key of zero if the dtype has a sign.
    THE(vbits) middle = SPLAT(THE(uint), 1UL << (THE(BITS) - 1));
    if (!THE(IS_FLOAT)) return THE(IS_SIGNED) ? bits ^ middle : bits;
    return bits >= middle ? middle - THE(magnitude)(bits) : middle + bits;
}

// The lanes that THE(real_value) converts exactly. It may leave out some large integers that would.
INLINE vmask THE(fits_real)(THE(vbits) bits) {
#if THE(DIGITS) <= REAL_DIGITS
    return EVERY_LANE;
#elif THE(IS_FLOAT)
    return NO_LANE;
#else
    return MASK(THE(magnitude)(bits) <= SPLAT(THE(uint), 1UL << REAL_DIGITS));
#endif
}

#if THE(IS_FLOAT) && THE(BITS) <= 32
// The same values as float32s.
INLINE vfloat THE(widen)(THE(vbits) bits) {
#if THE(TOP) == 128
    // A dtype with the range of a float32 is the leading bits of one.
    return AS(float, CONVERT(uint, bits) << (32 - THE(BITS)));
#else
    Format f = THE(format)();
    vuint magnitude = CONVERT(uint, THE(magnitude)(bits));
    // A normal value has its fields moved to a float32's places, and its exponent's bias changed.
    int fraction_bits = f.digits - 1;
    int bias = 1 - (f.unit + fraction_bits);
    vuint wide = (magnitude << (FLOAT_FRACTION_BITS - fraction_bits)) +
                 ((uint)(FLOAT_BIAS - bias) << FLOAT_FRACTION_BITS);
    // The bits of a subnormal are the number of units in it.
    float unit = as_float((f.unit + FLOAT_BIAS) << FLOAT_FRACTION_BITS);
    vfloat subnormal = CONVERT(float, AS(int, magnitude)) * unit;
    wide = magnitude < (1U << fraction_bits) ? AS(uint, subnormal) : wide;
    wide = magnitude > (uint)largest_float_bits(f) ? (vuint)FLOAT_NAN_BITS : wide;
    if (f.has_infinity)
        wide = magnitude == (uint)infinity_bits(f) ? (vuint)FLOAT_INFINITY_BITS : wide;
    vuint sign = (CONVERT(uint, bits) >> (f.bits - 1)) << 31;
    return AS(float, wide | sign);
#endif
}
#elif !THE(IS_FLOAT) && THE(BITS) <= 16
INLINE vfloat THE(widen)(THE(vbits) bits) { return CONVERT(float, AS(THE(int), bits)); }
#endif

INLINE vreal THE(real_value)(THE(vbits) bits) {
#if !THE(IS_FLOAT)
    return CONVERT(real, AS(THE(int), bits));
#elif THE(BITS) <= 32
    return CONVERT(real, THE(widen)(bits));
#elif REAL_BITS == 64
    return AS(real, bits);
#else
    return (vreal)0;
#endif
}
