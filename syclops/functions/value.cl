// A function has two evaluators: a quick one in doubles, and a wide one on balls. This file rounds
// what each of them gives.
#ifndef VALUE_CL
#define VALUE_CL
#include "convert.cl"
#include "functions/ball.cl"

// Doubles can settle a result that is at most a float32.
#define HAS_FAST_PATH (REAL_BITS == 64 && out_BITS <= 32)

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

INLINE bool is_below(Ball a, long bound) { return minus(a, ball_of_long(bound)).negative; }

INLINE out_uint round_value(Value value, int *fault) {
    return round_ball(value.base, value.tail, out_format(), ROUNDING, OVERFLOW, fault);
}

// For a zero, an infinity, a NaN or another exact value.
INLINE out_uint round_float(float value, int *fault) {
    Number n = decode(as_uint(value), float32_format());
    return encode(n, out_format(), ROUNDING, OVERFLOW, fault);
}

#if HAS_FAST_PATH
// Rounding is monotonic, so if two bounds round alike, all between them does.
INLINE out_vbits round_between(vreal first, vreal second, vmask *settled) {
    out_vbits result = real_to_out(first, settled);
    *settled &= MASK(result == real_to_out(second, settled));
    return result;
}

INLINE out_vbits round_within(vreal value, real relative_error, vmask *settled) {
    return round_between(value * (1 - relative_error), value * (1 + relative_error), settled);
}
#endif
#endif
