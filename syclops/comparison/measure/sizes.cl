// Absolute and relative differences as integer keys that order as they do, over any range.
//
// A key is 12 bits of exponent, 23 bits of fraction, and a last bit that says whether more were cut
// off. Zero is zero. A relative difference is the quotient of two sizes cut to 24 bits, cut again,
// so the vector and the scalar code agree on it bit for bit on every device.
#ifndef SIZES_CL
#define SIZES_CL
#include "comparison/measure/pair.cl"

#define CUT_BITS (REAL_DIGITS - 24)
// Between 2^-SAFE_EXPONENT and 2^SAFE_EXPONENT, products and quotients stay normal: docs/proofs.md,
// "Relative differences".
#define SAFE_EXPONENT (REAL_BITS == 64 ? 450 : 37)

INLINE ulong size_key(Number size) {
    if (size.digits == 0) return 0;
    ulong digits = normalised(size).digits << 1;
    bool cut = size.sticky || digits << 23;
    return (ulong)(top_exponent(size) + KEY_BIAS) << 24 | digits >> 41 << 1 | cut;
}

INLINE Number key_size(ulong key) {
    return finite_number(key ? (key >> 1 & low_bits(23)) | 1 << 23 : 0,
                         (int)(key >> 24) - KEY_BIAS - 23, 0);
}

// For a reference other than zero.
INLINE ulong relative_key(ulong distance_key, Number reference) {
    Number top = key_size(distance_key), bottom = key_size(size_key(reference));
    ulong quotient = (top.digits << 32) / bottom.digits;
    return size_key(finite_number(quotient, top.exponent - bottom.exponent - 32, 0)) & ~1UL;
}

// Lanes that are not `ordinary` hold zeros.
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

INLINE vreal cut(VECTOR(real_uint) bits) { return AS(real, bits >> CUT_BITS << CUT_BITS); }

INLINE vulong keys_of(vreal size) {
    ulong rebias = (ulong)(KEY_BIAS + 1 - REAL_TOP) << 23;
    vulong keys = (CONVERT(ulong, AS(real_uint, size) >> CUT_BITS) + rebias) << 1;
    return SELECT(long, MASK(size == 0), (vulong)0, keys);
}

INLINE vreal cut_quotient(vreal top, vreal bottom) {
    VECTOR(real_uint) bits = AS(real_uint, top / bottom);
#if REAL_BITS == 32
    // A float quotient may be a few places off, so search around it.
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

    vreal shortened = cut(AS(real_uint, AS(real_sint, s.size) + (s.error < 0)));
    s.size_keys =
        keys_of(shortened) | CONVERT(ulong, MASK((shortened != s.size) | (s.error != 0)) & 1);
    s.has_reference = MASK(s.e != 0);
    vreal reference = s.e != 0 ? cut(AS(real_uint, fabs(s.e))) : (vreal)1;
    s.relative = cut_quotient(s.e != 0 ? shortened : (vreal)0, reference);
    s.relative_keys = keys_of(s.relative);
    return s;
}
#endif
