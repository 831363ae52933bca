// What a function's two evaluators give, and how each is rounded.
#ifndef VALUE_CL
#define VALUE_CL
#include "convert.cl"
#include "functions/ball.cl"

// Doubles can settle a result that is at most a float32.
#define HAS_FAST_PATH (REAL_BITS == 64 && out_BITS <= 32)

// An exact base and a tail. Apart, they show on which side of a tie a value lies, however near.
typedef struct { Ball base, tail; } Value;

INLINE Value just(Ball ball) { return (Value){ball_of_long(0), ball}; }

// For a value within 2^-70 of a base of at most 64 digits, where only its side matters.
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
    return encode(decode(as_uint(value), (Format){32, 24, -149, 1, 1, 1}), out_format(), ROUNDING,
                  OVERFLOW, fault);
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
