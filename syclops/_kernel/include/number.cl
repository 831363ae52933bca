// One value of any dtype, held exactly in integers. Fast paths hand their hard lanes to this code,
// so it alone decides rounding and faults in those, and it needs no float64.
#ifndef NUMBER_CL
#define NUMBER_CL
#include "vectors.cl"

// For code that works on the bits of a float or a double.
#define FLOAT_FRACTION_BITS 23
#define FLOAT_BIAS 127
#define FLOAT_INFINITY_BITS 0x7f800000
#define FLOAT_NAN_BITS 0x7fc00000
#define DOUBLE_FRACTION_BITS 52
#define DOUBLE_BIAS 1023
// The last place of this double is 1. Adding a much smaller double to it therefore rounds that to
// an integer, which then stands in the low bits of the sum.
#define ROUNDER 0x1.8p52

// The kinds of Number. UNDEFINED is NaN. add_product relies on their order.
enum { FINITE, INFINITE, UNDEFINED };

// digits * 2^exponent. `sticky` says that set bits were cut off below `digits`, so the magnitude is
// larger by less than 2^exponent. The top bit of `digits` is then set.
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

// The place of the lowest set bit, for a word other than zero. word & -word keeps only that bit.
INLINE int trailing_zeros(ulong word) { return 63 - clz(word & -word); }

// When a number of several words is shifted up or down by 0 to 63 places, these are the bits that
// leave one word, placed as they enter the next. Each shifts twice, because OpenCL would take one
// shift by 64 as a shift by 0.
INLINE ulong carried_up(ulong word, int shift) { return (word >> 1) >> (63 - shift); }
INLINE ulong carried_down(ulong word, int shift) { return (word << 1) << (63 - shift); }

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
    Format f = {.bits = REAL_BITS, .digits = REAL_DIGITS, .unit = 3 - REAL_TOP - REAL_DIGITS,
                .is_float = true, .is_signed = true, .has_infinity = true};
    return f;
}

INLINE Format float32_format(void) {
    Format f = {.bits = 32, .digits = 24, .unit = -149,
                .is_float = true, .is_signed = true, .has_infinity = true};
    return f;
}

// As float_steps, rounding to nearest: the bits of the value nearest |value| in a format that is
// no wider than a real.
INLINE VECTOR(real_uint) nearest_steps(vreal value, Format f) {
    VECTOR(real_uint) bits = AS(real_uint, fabs(value));
    if (f.digits == REAL_DIGITS) return bits;
    int shift = REAL_DIGITS - f.digits;
    int lowest_normal = f.unit + f.digits - 1;  // the exponent of the smallest normal value
    // Adding just under half a step rounds ties down. Adding the last bit that is kept as well
    // rounds them to even.
    real_uint under_half = low_bits(shift - 1);
    VECTOR(real_uint) normal = (bits + under_half + ((bits >> shift) & 1)) >> shift;
    // That is all if the format has a real's exponents. Otherwise the exponent's bias must change.
    if (lowest_normal == 2 - REAL_TOP) return normal;
    normal -= (real_uint)(lowest_normal + REAL_TOP - 2) << (f.digits - 1);
    // Adding a power of two whose last place is the format's unit rounds to that unit.
    vreal rounder = power_of_two(f.unit + REAL_DIGITS - 1);
    VECTOR(real_uint) subnormal = AS(real_uint, fabs(value) + rounder) - AS(real_uint, rounder);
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
    // The last place is 2^(unit + scale). Taking `scale` from the exponent field leaves 1 there in
    // a normal value, which is its leading digit, and 0 in a subnormal.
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
    ulong kept = 0;
    if (shift <= 0) kept = n.digits << -shift;
    else if (shift < 64) kept = n.digits >> shift;
    // Whether the first bit that is dropped is set, and whether any later one is.
    bool half_way = shift > 0 && shift <= 64 && ((n.digits >> (shift - 1)) & 1);
    bool beyond = n.sticky || (shift > 1 && (n.digits & low_bits(shift - 1)));
    *inexact = half_way || beyond;
    bool away = rounding == ROUND_EXACT || rounding == (n.negative ? ROUND_FLOOR : ROUND_CEIL);
    bool up;
    if (rounding == ROUND_NEAREST) up = half_way && (beyond || (kept & 1));
    else up = away && *inexact;
    return kept + (up ? 1 : 0);
}

// The bits of |n| rounded to a float format. Read as an integer, they count the steps from zero to
// that float. They exceed largest_float_bits if it is out of range.
INLINE ulong float_steps(Number n, Format f, int rounding, bool *inexact) {
    *inexact = false;
    if (n.digits == 0) return 0;
    int scale = max(top_exponent(n) - (f.digits - 1) - f.unit, 0);
    int exponent_bits = f.bits - f.digits;
    if ((scale >> exponent_bits) != 0) return LONG_MAX;
    // This undoes `decode`: the leading digit, and any carry from rounding, add to the exponent.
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
    ulong limit;  // the largest magnitude that the format has with n's sign
    if (!n.negative) limit = low_bits(f.digits);
    else limit = f.is_signed ? 1UL << (f.bits - 1) : 0;
    bool inexact = false;
    bool huge = n.kind == INFINITE || top_exponent(n) >= 64;
    ulong magnitude = huge ? 0 : round_to_unit(n, 0, rounding, &inexact);
    // A value just below 2^64 may round up to it, which wraps to zero.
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
    ulong digits = shift ? (high << shift) | (low >> (64 - shift)) : high;
    bool sticky = (low << shift) != 0;
    Number n = {digits, exponent + 64 - shift, negative, sticky, FINITE};
    return n;
}

INLINE Number normalised(Number n) {
    int shift = clz(n.digits);
    n.digits <<= shift;
    n.exponent -= shift;
    return n;
}

// Whether |a| > |b|, for finite values.
INLINE bool is_larger(Number a, Number b) {
    if (a.digits == 0 || b.digits == 0) return a.digits != 0;
    a = normalised(a);
    b = normalised(b);
    if (a.exponent != b.exponent) return a.exponent > b.exponent;
    return a.digits != b.digits ? a.digits > b.digits : a.sticky > b.sticky;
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
    bool a_larger = is_larger(a, b);
    Number large = a_larger ? a : b, small = a_larger ? b : a;

    // Both go in 128 bits, under a spare bit for the carry. Bits of `small` that fall off the end
    // survive as a set last bit, far below the 64 that are kept.
    int shift = large.exponent - small.exponent + 1;
    ulong high = shift < 64 ? small.digits >> shift : 0;
    ulong low;
    if (shift < 64) {
        low = small.digits << (64 - shift);
    } else if (shift < 128) {
        low = small.digits >> (shift - 64);
        low |= (small.digits & low_bits(shift - 64)) != 0 ? 1 : 0;
    } else {
        low = 1;
    }
    ulong large_high = large.digits >> 1, large_low = large.digits << 63;
    if (a.negative == b.negative) {
        ulong borrow = large_low < low;
        return wide_number(large_high - high - borrow, large_low - low, large.exponent - 63, 0);
    }
    ulong carry = large_low + low < low;
    return wide_number(large_high + high + carry, large_low + low, large.exponent - 63, 0);
}
#endif
