// Values of the dtype named `value` as unsigned keys, such that the lowest key wins. So one
// integer minimum serves every dtype, min and max, -0.0 below +0.0, and NaN.
#include "included.cl"

#define key value_uint
#define key_sint value_sint
typedef value_vbits vkey;

// What an excluded element counts as. For floats it is no value's key, and nor is zero, a NaN's.
#define NOTHING ((key)-1)
#define SIGN_BIT ((key)(value_IS_SIGNED ? 1UL << (value_BITS - 1) : 0))

typedef struct {
    long flip;      // all ones for a maximum
    long nan_key;   // zero if NaN wins, NOTHING if it is skipped
    long identity;  // the bits of the result of no elements
    long groups;    // how many labels there are, in a grouped minimum
} Parameters;

// The bits to toggle between a value and its key. They depend on a float's sign.
INLINE vkey toggle(vkey signs) {
    return value_IS_FLOAT ? AS(key, AS(key_sint, signs) >> (value_BITS - 1)) | SIGN_BIT
                          : (vkey)SIGN_BIT;
}

INLINE vkey to_keys(value_vbits bits, key flip, key nan_key) {
    return SELECT(key_sint, value_is_nan(bits), (vkey)nan_key, bits ^ toggle(bits) ^ flip);
}

INLINE value_vbits from_keys(vkey keys, key flip) {
    keys ^= flip;
    return keys ^ toggle(~keys);
}

INLINE key lowest_key(vkey keys) {
#if LANES == 16
    PASTE(key, 4) four = min(min(keys.lo.lo, keys.lo.hi), min(keys.hi.lo, keys.hi.hi));
#else
    vkey four = keys;
#endif
    return min(min(four.s0, four.s1), min(four.s2, four.s3));
}

#ifndef X_HOLDS_KEYS
INLINE vkey load_keys(Cursor cursor, const Parameters *parameters) {
    vkey keys = to_keys(x_load(cursor), parameters->flip, parameters->nan_key);
    return SELECT(key_sint, included_lanes(cursor), keys, (vkey)NOTHING);
}

// The lanes that take part. An integer's key may equal NOTHING, so the keys alone do not tell.
INLINE vmask counted_lanes(Cursor cursor, vkey keys) {
    return value_IS_FLOAT ? MASK(keys != NOTHING) : included_lanes(cursor);
}
#endif

#if defined(out_BITS) && !defined(OWN_RESULT)
INLINE out_vbits keys_to_out(vkey keys, const Parameters *parameters) {
    value_vbits bits = from_keys(keys, parameters->flip);
#if out_BITS == value_BITS
    out_vbits result = bits;
#else
    out_vbits result = AS(uint, value_widen(bits));
#endif
#if value_IS_FLOAT
    out_vbits nan = SPLAT(out_uint, quiet_nan_bits(out_format()));
    result = SELECT(out_sint, MASK(keys == (key)0), nan, result);
#endif
    return SELECT(out_sint, MASK(keys == NOTHING), SPLAT(out_uint, parameters->identity), result);
}
#endif
