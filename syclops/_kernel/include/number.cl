// One value of any dtype, held exactly in integers. Fast paths hand their hard lanes to this code,
// so it alone decides rounding and faults in those, and it needs no float64.
#ifndef NUMBER_CL
#define NUMBER_CL
#include "vectors.cl"

enum { FINITE, INFINITE, UNDEFINED };

// digits * 2^exponent. With `sticky`, the magnitude is a little more: less than 2^exponent more,
// and the top bit of `digits` is set.
typedef struct {
    ulong digits;
    int exponent;
    char negative, sticky, kind;
} Number;

// A dtype. Its finite values are multiples of 2^unit with at most `digits` significant bits.
typedef struct {
    int bits, digits, unit, is_float, is_signed, has_infinity;
} Format;

INLINE Number finite_number(ulong digits, int exponent, int negative) {
    Number n = {digits, exponent, negative, 0, FINITE};
    return n;
}

INLINE Number special_number(int kind, int negative) {
    Number n = {0, 0, negative, 0, kind};
    return n;
}

INLINE ulong low_bits(int count) { return count >= 64 ? ULONG_MAX : (1UL << count) - 1; }

// floor(log2 |n|), for a finite n other than zero.
INLINE int top_exponent(Number n) { return n.exponent + 63 - (int)clz(n.digits); }

INLINE ulong infinity_bits(Format f) { return low_bits(f.bits - 1) & ~low_bits(f.digits - 1); }

INLINE ulong quiet_nan_bits(Format f) {
    return f.has_infinity ? infinity_bits(f) | 1UL << (f.digits - 2) : low_bits(f.bits - 1);
}

// A float format without infinities spends only its last code on NaN.
INLINE ulong largest_float_bits(Format f) {
    return (f.has_infinity ? infinity_bits(f) : low_bits(f.bits - 1)) - 1;
}

INLINE Format real_format(void) {
    Format f = {REAL_BITS, REAL_DIGITS, 3 - REAL_TOP - REAL_DIGITS, 1, 1, 1};
    return f;
}

// As float_steps, rounding to nearest: the bits of the value nearest |value| in a format that is
// no wider than a real.
INLINE VECTOR(real_uint) nearest_steps(vreal value, Format f) {
    VECTOR(real_uint) bits = AS(real_uint, fabs(value));
    if (f.digits == REAL_DIGITS) return bits;
    int shift = REAL_DIGITS - f.digits, lowest_normal = f.unit + f.digits - 1;
    VECTOR(real_uint) normal =
        (bits + (real_uint)low_bits(shift - 1) + (bits >> shift & 1)) >> shift;
    if (lowest_normal == 2 - REAL_TOP) return normal;
    normal -= (real_uint)(lowest_normal + REAL_TOP - 2) << (f.digits - 1);
    // Adding a power of two whose last place is the format's unit rounds to that unit.
    vreal magic = power_of_two(f.unit + REAL_DIGITS - 1);
    VECTOR(real_uint) subnormal = AS(real_uint, fabs(value) + magic) - AS(real_uint, magic);
    return fabs(value) < power_of_two(lowest_normal) ? subnormal : normal;
}

INLINE Number decode(ulong bits, Format f) {
    int negative = f.is_signed && bits >> (f.bits - 1);
    if (!f.is_float)
        return finite_number((negative ? -bits : bits) & low_bits(f.bits), 0, negative);
    ulong magnitude = bits & low_bits(f.bits - 1);
    if (magnitude > largest_float_bits(f)) {
        bool infinite = f.has_infinity && magnitude == infinity_bits(f);
        return special_number(infinite ? INFINITE : UNDEFINED, negative);
    }
    int scale = max((int)(magnitude >> (f.digits - 1)) - 1, 0);
    return finite_number(magnitude - ((ulong)scale << (f.digits - 1)), f.unit + scale, negative);
}

INLINE Number real_number(real value) {
    return decode(PASTE(as_, real_uint)(value), real_format());
}

// |n| / 2^unit as an integer, which must be below 2^64 before rounding. ROUND_EXACT rounds away
// from zero, so that a value just past a limit counts as out of range.
INLINE ulong round_to_unit(Number n, int unit, int rounding, bool *inexact) {
    int shift = unit - n.exponent;
    ulong kept = shift <= 0 ? n.digits << -shift : shift < 64 ? n.digits >> shift : 0;
    bool half_way = shift > 0 && shift <= 64 && (n.digits >> (shift - 1) & 1);
    bool beyond = n.sticky || (shift > 1 && (n.digits & low_bits(shift - 1)));
    *inexact = half_way || beyond;
    bool away = rounding == ROUND_EXACT || rounding == (n.negative ? ROUND_FLOOR : ROUND_CEIL);
    bool up = rounding == ROUND_NEAREST ? half_way && (beyond || (kept & 1)) : away && *inexact;
    return kept + up;
}

// The bits of the float nearest |n|, which count the steps from zero to it. They pass
// largest_float_bits if it is out of range.
INLINE ulong float_steps(Number n, Format f, int rounding, bool *inexact) {
    *inexact = false;
    if (n.digits == 0) return 0;
    int scale = max(top_exponent(n) - (f.digits - 1) - f.unit, 0);
    if (scale >> (f.bits - f.digits)) return LONG_MAX;
    return ((ulong)scale << (f.digits - 1)) + round_to_unit(n, f.unit + scale, rounding, inexact);
}

INLINE ulong encode_float(Number n, Format f, int rounding, int overflow, int *fault) {
    ulong sign = (ulong)n.negative << (f.bits - 1);
    if (n.kind == UNDEFINED) return quiet_nan_bits(f);
    if (n.kind == INFINITE && f.has_infinity) return sign | infinity_bits(f);
    bool inexact;
    ulong steps = n.kind == INFINITE ? LONG_MAX : float_steps(n, f, rounding, &inexact);
    if (steps > largest_float_bits(f)) {
        if (overflow == OVERFLOW_INFINITY && !f.has_infinity) overflow = OVERFLOW_RAISE;
        if (overflow == OVERFLOW_RAISE) *fault = FAULT_OUT_OF_RANGE;
        return sign | (overflow == OVERFLOW_SATURATE ? largest_float_bits(f) : infinity_bits(f));
    }
    if (inexact && rounding == ROUND_EXACT) *fault = FAULT_INEXACT;
    return sign | steps;
}

INLINE ulong encode_integer(Number n, Format f, int rounding, int overflow, int *fault) {
    if (n.kind == UNDEFINED) {
        if (overflow != OVERFLOW_SATURATE) *fault = FAULT_NOT_A_NUMBER;
        return 0;
    }
    if (n.kind == FINITE && n.digits == 0) return 0;
    ulong limit = !n.negative ? low_bits(f.digits) : f.is_signed ? 1UL << (f.bits - 1) : 0;
    bool inexact = false, huge = n.kind == INFINITE || top_exponent(n) >= 64;
    ulong magnitude = huge ? 0 : round_to_unit(n, 0, rounding, &inexact);
    bool carried_out = !huge && magnitude == 0 && top_exponent(n) == 63;
    if ((huge || carried_out || magnitude > limit) && overflow != OVERFLOW_WRAP) {
        if (overflow != OVERFLOW_SATURATE) *fault = FAULT_OUT_OF_RANGE;
        magnitude = limit;
    } else if (inexact && rounding == ROUND_EXACT) {
        *fault = FAULT_INEXACT;
    }
    return n.negative ? -magnitude : magnitude;
}

// The bits of n in a format. `fault` is set if the rules refuse it, and otherwise left alone.
INLINE ulong encode(Number n, Format f, int rounding, int overflow, int *fault) {
    return f.is_float ? encode_float(n, f, rounding, overflow, fault)
                      : encode_integer(n, f, rounding, overflow, fault);
}

// (high * 2^64 + low) * 2^exponent, cut to its leading 64 bits and a sticky bit.
INLINE Number wide_number(ulong high, ulong low, int exponent, int negative) {
    if (high == 0) return finite_number(low, exponent, negative);
    int shift = clz(high);
    ulong digits = shift ? high << shift | low >> (64 - shift) : high;
    Number n = {digits, exponent + 64 - shift, negative, low << shift != 0, FINITE};
    return n;
}

INLINE Number normalised(Number n) {
    int shift = clz(n.digits);
    n.digits <<= shift;
    n.exponent -= shift;
    return n;
}

// |a - b|, for values without a sticky bit.
INLINE Number absolute_difference(Number a, Number b) {
    if (a.kind != FINITE || b.kind != FINITE) {
        bool cancels = a.kind == b.kind && a.negative == b.negative;
        bool undefined = cancels || a.kind == UNDEFINED || b.kind == UNDEFINED;
        return special_number(undefined ? UNDEFINED : INFINITE, 0);
    }
    if (a.digits == 0) return finite_number(b.digits, b.exponent, 0);
    if (b.digits == 0) return finite_number(a.digits, a.exponent, 0);
    a = normalised(a);
    b = normalised(b);
    bool a_larger = a.exponent != b.exponent ? a.exponent > b.exponent : a.digits > b.digits;
    Number large = a_larger ? a : b, small = a_larger ? b : a;

    // Both go in 128 bits, under a spare bit for the carry. Bits of `small` that fall off the end
    // survive as a set last bit, far below the 64 that are kept.
    int shift = large.exponent - small.exponent + 1;
    ulong high = shift < 64 ? small.digits >> shift : 0;
    ulong low = shift < 64 ? small.digits << (64 - shift)
                : shift < 128
                    ? small.digits >> (shift - 64) | ((small.digits & low_bits(shift - 64)) != 0)
                    : 1;
    ulong large_high = large.digits >> 1, large_low = large.digits << 63;
    if (a.negative == b.negative)
        return wide_number(large_high - high - (large_low < low), large_low - low,
                           large.exponent - 63, 0);
    return wide_number(large_high + high + (large_low + low < low), large_low + low,
                       large.exponent - 63, 0);
}
#endif
