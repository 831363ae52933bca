// A function has a vector formula, and a wide evaluator on balls for the lanes which that cannot
// settle. This file rounds what each of them gives.
#ifndef VALUE_CL
#define VALUE_CL
#include "convert.cl"
#include "functions/ball.cl"

// The vector formula is in pairs of reals. But plain doubles can settle a result that is at most a
// float32, and this quick path is several times as fast.
#define HAS_QUICK_PATH (PATH == PATH_QUICK)
#define HAS_PAIR_PATH (PATH == PATH_PAIRS)

// The sum of an exact base and a tail. Because the two are kept apart, even a tail that is far too
// small to add to the base shows on which side of a tie the value lies.
typedef struct { Ball base, tail; } Value;

INLINE Value just(Ball ball) { return (Value){ball_of_long(0), ball}; }

// Stands for a value that is within 2^-70 of a base of at most 64 digits, relative to its size.
// Only the side on which it lies can affect its rounding, so any tiny tail of that sign will do.
INLINE Value beside(Ball base, bool is_below) {
    return (Value){base, ball_of(finite_number(1, ball_top(base) - 100, is_below))};
}

// A value far too small for any dtype.
INLINE Value vanishing(bool negative) { return just(ball_of(finite_number(1, -5000, negative))); }

#ifdef out_BITS
INLINE out_uint round_value(Value value, int *fault) {
    return round_ball(value.base, value.tail, out_format(), ROUNDING, OVERFLOW, fault);
}

// For a zero, an infinity, a NaN or another exact value.
INLINE out_uint round_float(float value, int *fault) {
    Number n = decode(as_uint(value), float32_format());
    return encode(n, out_format(), ROUNDING, OVERFLOW, fault);
}

// Rounding is monotonic, so if two bounds round alike, all between them does.
INLINE out_vbits round_between(vreal first, vreal second, vmask *settled) {
    out_vbits result = real_to_out(first, settled);
    *settled &= MASK(result == real_to_out(second, settled));
    return result;
}

#if HAS_QUICK_PATH
INLINE out_vbits round_within(vreal value, vreal relative_error, vmask *settled) {
    return round_between(value * (1 - relative_error), value * (1 + relative_error), settled);
}
#endif
#endif
#endif
