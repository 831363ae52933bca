// Absolute and relative differences as integer keys that order as they do, over any range.
//
// A key is 12 bits of exponent, 23 bits of fraction, and a last bit that says whether more were cut
// off. Zero is zero. A relative difference is the quotient of two sizes cut to 24 bits, cut again,
// so the vector and the scalar code agree on it bit for bit on every device.
#ifndef SIZES_CL
#define SIZES_CL
#include "comparison/measure/pair.cl"

#define KEY_FRACTION_BITS 23
#define KEY_EXPONENT_SHIFT (KEY_FRACTION_BITS + 1)
// How many of a real's digits are dropped when it is cut to 24.
#define CUT_BITS (REAL_DIGITS - 24)
// Between 2^-SAFE_EXPONENT and 2^SAFE_EXPONENT, products and quotients stay normal: docs/proofs.md,
// "Relative differences".
#define SAFE_EXPONENT (REAL_BITS == 64 ? 450 : 37)

INLINE ulong size_key(Number size) {
    if (size.digits == 0) return 0;
    ulong fraction = normalised(size).digits << 1;  // without the leading one
    bool was_cut = size.sticky || (fraction << KEY_FRACTION_BITS) != 0;
    ulong exponent = top_exponent(size) + KEY_BIAS;
    ulong kept = fraction >> (64 - KEY_FRACTION_BITS);
    return (exponent << KEY_EXPONENT_SHIFT) | (kept << 1) | (was_cut ? 1 : 0);
}

// The size that a key stands for, without what was cut off.
INLINE Number key_size(ulong key) {
    ulong fraction = (key >> 1) & low_bits(KEY_FRACTION_BITS);
    ulong digits = key ? fraction | (1 << KEY_FRACTION_BITS) : 0;
    int exponent = (int)(key >> KEY_EXPONENT_SHIFT) - KEY_BIAS;
    return finite_number(digits, exponent - KEY_FRACTION_BITS, 0);
}

// For a reference other than zero. A relative key never has its last bit set.
INLINE ulong relative_key(ulong distance_key, Number reference) {
    Number top = key_size(distance_key), bottom = key_size(size_key(reference));
    ulong quotient = (top.digits << 32) / bottom.digits;
    return size_key(finite_number(quotient, top.exponent - bottom.exponent - 32, 0)) & ~1UL;
}

// A lane is `ordinary` if both its values are finite reals that are zero or in the safe range. The
// other lanes hold zeros here, and are left to scalar code if they are finite.
typedef struct {
    vmask ordinary, has_reference;
    vreal a, e;
    vreal size, error;  // their sum is |a - e|
    vreal relative;
    vulong size_keys, relative_keys;
} Sizes;

INLINE vmask is_safe(vreal value, int unit, int top) {
    if (unit >= -SAFE_EXPONENT && top <= SAFE_EXPONENT) return EVERY_LANE;
    vreal size = fabs(value);
    return MASK((size <= power_of_two(SAFE_EXPONENT)) &
                ((size >= power_of_two(-SAFE_EXPONENT)) | (size == 0)));
}

INLINE vreal cut(VECTOR(real_uint) bits) { return AS(real, (bits >> CUT_BITS) << CUT_BITS); }

// The keys of sizes that have been cut, with the last bit clear.
INLINE vulong keys_of(vreal size) {
    ulong rebias = (ulong)(KEY_BIAS + 1 - REAL_TOP) << KEY_FRACTION_BITS;
    vulong keys = (CONVERT(ulong, AS(real_uint, size) >> CUT_BITS) + rebias) << 1;
    return SELECT(long, MASK(size == 0), (vulong)0, keys);
}

INLINE vreal cut_quotient(vreal top, vreal bottom) {
    VECTOR(real_uint) bits = AS(real_uint, top / bottom);
#if REAL_BITS == 32
    // A float quotient may be a few places off. So a binary search, from 8 places below it, finds
    // the largest float whose product with `bottom` does not exceed `top`.
    bits -= 8;
    for (uint step = 8; step; step /= 2)
        bits = fma(-AS(real, bits + step), bottom, top) >= 0 ? bits + step : bits;
    bits = top == 0 ? (vuint)0 : bits;
#endif
    return cut(bits);
}

INLINE Sizes measure(x_vbits x, y_vbits y, vmask finite) {
    Sizes s;
    vreal a = x_real_value(x), e = y_real_value(y);
    s.ordinary = finite & x_fits_real(x) & y_fits_real(y) & is_safe(a, x_UNIT, x_TOP) &
                 is_safe(e, y_UNIT, y_TOP);
    s.a = SELECT(real_sint, s.ordinary, a, (vreal)0);
    s.e = SELECT(real_sint, s.ordinary, e, (vreal)0);
    s.size = fabs(s.a - s.e);
    s.error = distance_error(s.a, s.e);

    // Where the error is negative, the subtraction rounded up. Adding the comparison's -1 to the
    // bits then gives the real before, so that it is the exact distance that is cut.
    VECTOR(real_sint) rounded_down = AS(real_sint, s.size) + (s.error < 0);
    vreal shortened = cut(AS(real_uint, rounded_down));
    s.size_keys = keys_of(shortened);
    vmask was_cut = MASK((shortened != s.size) | (s.error != 0));
    s.size_keys |= CONVERT(ulong, was_cut & 1);
    s.has_reference = MASK(s.e != 0);
    vreal reference = s.e != 0 ? cut(AS(real_uint, fabs(s.e))) : (vreal)1;
    s.relative = cut_quotient(s.e != 0 ? shortened : (vreal)0, reference);
    s.relative_keys = keys_of(s.relative);
    return s;
}
#endif
