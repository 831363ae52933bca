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
    THE(uint) highest = largest_float_bits(THE(format)()) + THE(HAS_INFINITY);
    return MASK(THE(magnitude)(bits) > highest);
#else
    return NO_LANE;
#endif
}

// Unsigned keys that order as the values do. The two zeros are one value.
INLINE THE(vbits) THE(ordered)(THE(vbits) bits) {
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
INLINE vfloat THE(widen)(THE(vbits) bits) {
#if THE(TOP) == 128
    return AS(float, CONVERT(uint, bits) << (32 - THE(BITS)));
#else
    Format f = THE(format)();
    vuint magnitude = CONVERT(uint, THE(magnitude)(bits));
    vuint wide = (magnitude << (24 - f.digits)) + ((uint)(f.unit + f.digits + 125) << 23);
    vfloat subnormal = CONVERT(float, AS(int, magnitude)) * as_float((f.unit + 127) << 23);
    wide = magnitude < 1U << (f.digits - 1) ? AS(uint, subnormal) : wide;
    wide = magnitude > (uint)largest_float_bits(f) ? (vuint)0x7fc00000 : wide;
    if (f.has_infinity) wide = magnitude == (uint)infinity_bits(f) ? (vuint)0x7f800000 : wide;
    return AS(float, wide | CONVERT(uint, bits) >> (f.bits - 1) << 31);
#endif
}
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
