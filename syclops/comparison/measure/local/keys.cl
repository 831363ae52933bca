// Sizes as 32-bit keys, which cover the range of any dtype, and arithmetic on them that has the
// same bits on every device.
//
// A key is 12 bits of biased exponent, and the first 20 bits of the fraction. Zero is zero.
#ifndef LOCAL_KEYS_CL
#define LOCAL_KEYS_CL
#include "comparison/measure/sizes.cl"

#define SHORT_FRACTION_BITS 20
// From the keys of sizes.cl to these.
#define SHORTENING (KEY_EXPONENT_SHIFT - SHORT_FRACTION_BITS)
// From these to the bits of a float.
#define WIDENING (FLOAT_FRACTION_BITS - SHORT_FRACTION_BITS)

INLINE vint exponents_of(vuint keys) { return AS(int, keys >> SHORT_FRACTION_BITS); }

// The keys of reals that are zero or normal, and not negative.
INLINE vuint short_keys(VECTOR(real_uint) bits) {
    vuint leading = CONVERT(uint, bits >> (REAL_DIGITS - 1 - SHORT_FRACTION_BITS));
    uint rebias = (uint)(KEY_BIAS + 1 - REAL_TOP) << SHORT_FRACTION_BITS;
    return leading == 0 ? leading : leading + rebias;
}

// `keys`, with those of |x - y| in the hard lanes.
OUTLINE vuint with_hard_lanes(vuint keys, x_vbits x, y_vbits y, vmask hard) {
    UNPACK(uint, each, keys);
    for (int lane = 0; lane < LANES; lane++) {
        if (!LANE(int, hard, lane)) continue;
        Number a = x_number(LANE(x_uint, x, lane)), e = y_number(LANE(y_uint, y, lane));
        each[lane] = size_key(absolute_difference(a, e)) >> SHORTENING;
    }
    return VLOAD(each);
}

// Whether a key is that of a normal real. Zero is not.
INLINE vmask is_normal(vuint keys) {
    return (exponents_of(keys) >= KEY_BIAS + 2 - REAL_TOP) &
           (exponents_of(keys) < KEY_BIAS + REAL_TOP);
}

// The keys of |y| in the `finite` lanes, and zero in the others.
INLINE vuint expected_keys(y_vbits y, vmask finite) {
    vreal size = fabs(y_real_value(y));
    vuint keys = short_keys(AS(real_uint, size));
    vmask easy = y_fits_real(y) & (is_normal(keys) | MASK(size == 0));
    if (RARELY(ANY(finite & ~easy))) keys = with_hard_lanes(keys, 0, y, finite & ~easy);
    return finite ? keys : (vuint)0;
}

// The same for |x - y|.
INLINE vuint distance_keys(x_vbits x, y_vbits y, vmask finite) {
    vreal a = x_real_value(x), e = y_real_value(y);
    vreal size = fabs(a - e), error = distance_error(a, e);
    // As in `measure`, it is the exact distance that is cut. The error is NaN after an overflow.
    vuint keys = short_keys(AS(real_uint, AS(real_sint, size) + (error < 0)));
    vmask easy = x_fits_real(x) & y_fits_real(y) & MASK(error == error) &
                 (is_normal(keys) | MASK(size == 0));
    if (RARELY(ANY(finite & ~easy))) keys = with_hard_lanes(keys, x, y, finite & ~easy);
    return finite ? keys : (vuint)0;
}

// Each size over 2^exponent, as a float; or zero, if that is below 2^-lowest. The exponents are
// biased as the keys' are, and no size may be 2^128 times larger.
INLINE vfloat over_power(vuint keys, vint exponents, int lowest) {
    vuint rebiased = keys - AS(uint, (exponents - FLOAT_BIAS) << SHORT_FRACTION_BITS);
    vmask counts = (keys != 0) & (exponents_of(keys) - exponents >= -lowest);
    return counts ? AS(float, rebiased << WIDENING) : (vfloat)0;
}
#endif
