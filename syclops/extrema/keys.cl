// Values of x as unsigned keys, such that the lowest key wins. So one integer minimum serves every
// dtype, min and max, -0.0 below +0.0, and NaN.
#ifndef KEYS_CL
#define KEYS_CL
#include "accumulators.h"

typedef x_vbits vkey;

// The key of an excluded element, which never wins. Among floats no number has this key, and none
// has the key zero, which is kept for a NaN that wins.
#define NOTHING ((x_uint)-1)
#define SIGN_BIT ((x_uint)(x_IS_SIGNED ? 1UL << (x_BITS - 1) : 0))

// The bits to toggle between a value and its key. Toggling the sign bit puts negative values first.
// A negative float has all its bits toggled, because its value falls as they rise.
INLINE vkey toggle(vkey signs) {
    return x_IS_FLOAT ? AS(x_uint, AS(x_sint, signs) >> (x_BITS - 1)) | SIGN_BIT : (vkey)SIGN_BIT;
}

// `flip` is all ones for a maximum. `nan_key` is zero if NaN wins, and NOTHING if it is skipped.
INLINE vkey to_keys(x_vbits bits, x_uint flip, x_uint nan_key, vmask included) {
    vkey keys = SELECT(x_sint, x_is_nan(bits), (vkey)nan_key, bits ^ toggle(bits) ^ flip);
    return SELECT(x_sint, included, keys, (vkey)NOTHING);
}

INLINE x_vbits from_keys(vkey keys, x_uint flip) {
    keys ^= flip;
    return keys ^ toggle(~keys);  // a key's top bit is the opposite of its float's sign
}

// The lanes that take part. An integer's key may equal NOTHING, so the keys alone do not tell.
INLINE vmask counted_lanes(vkey keys, vmask included) {
    return x_IS_FLOAT ? MASK(keys != NOTHING) : included;
}
#endif
