// The unary functions. docs/proofs.md, "Unary functions". Each defines four macros:
//     EDGES    its values at -inf, -0, 0 and inf
//     QUICK    its formula for a vector of doubles `x`, with a relative error below 2^-43
//     PAIRS    its formula in pairs, for a vector of reals `x`
//     WIDE     its Value at a Ball `x` that is not zero, which is also given as a Number, `number`
#include "functions/sine_erf.cl"
#include "functions/quick.cl"
#include "functions/pair_formulas.cl"

#define ONE ball_of_long(1)
#define IS_ROOT_OR_LOG \
    (FUNCTION == FUNCTION_LOG || FUNCTION == FUNCTION_SQRT || FUNCTION == FUNCTION_RSQRT)
#define IS_LINEAR_NEAR_ZERO \
    (!IS_ROOT_OR_LOG && FUNCTION != FUNCTION_EXP && FUNCTION != FUNCTION_COS && \
     FUNCTION != FUNCTION_SIGMOID)

INLINE Ball sigmoid_of(Ball x) { return over(ONE, plus(ONE, exp_of(negated(x)))); }

// For x times a gate that rises from 0 to 1. Near zero the gate is a half, and the result is just
// above x / 2. From x = `open` on, the gate is within 2^-70 of 1, and the result is just below x.
#define GATED_EDGES -0.0f, -0.0f, 0, INFINITY
#define GATED(open, gate)                                      \
    (ball_top(x) < -80      ? beside(times_two_to(x, -1), false) \
     : !is_below(x, (open)) ? beside(x, true)                  \
                            : just(times(x, gate)))

#if FUNCTION == FUNCTION_EXP
#define EDGES 0, 1, 1, INFINITY
#define QUICK quick_exp(x)
#define PAIRS exp_in_pairs(x)
#define WIDE just(exp_of(x))

#elif FUNCTION == FUNCTION_LOG
#define EDGES NAN, -INFINITY, -INFINITY, INFINITY
#define LOG_OF_NEGATIVE_OR_SPECIAL (x < 0 ? (vreal)NAN : x)  // inf and NaN are their own logs
#define LOG_AT_EDGES (x == 0 ? (vreal)-INFINITY : LOG_OF_NEGATIVE_OR_SPECIAL)
#define QUICK_ERROR (fabs(x - 1) < 0x1p-8 ? (vreal)0x1p-50 : (vreal)0x1p-42)
#define QUICK (x > 0) & (x < INFINITY) ? quick_log(x) : LOG_AT_EDGES
#define PAIRS log_in_pairs(x)
#define WIDE just(log_of(x))

#elif FUNCTION == FUNCTION_SQRT
#define EDGES NAN, -0.0f, 0, INFINITY
#define QUICK sqrt(x)
#define QUICK_ERROR (x_DIGITS <= 24 ? 0 : 0x1p-50)
#define PAIRS root_in_pairs(x, false)
#define WIDE just(root_of(x))

#elif FUNCTION == FUNCTION_RSQRT
#define EDGES NAN, -INFINITY, INFINITY, 0
#define QUICK rsqrt(x)
#define QUICK_ERROR 0x1p-50
#define PAIRS root_in_pairs(x, true)
#define WIDE just(over(ONE, root_of(x)))

#elif FUNCTION == FUNCTION_SIN
#define EDGES NAN, -0.0f, 0, NAN
#define QUICK quick_sine(x, false)
#define PAIRS sine_in_pairs(x, false, settled)
#define WIDE ball_top(x) < -40 ? beside(x, !x.negative) : just(sine_of(number, false))

#elif FUNCTION == FUNCTION_COS
#define EDGES NAN, 1, 1, NAN
#define QUICK quick_sine(x, true)
#define PAIRS sine_in_pairs(x, true, settled)
#define WIDE just(sine_of(number, true))

#elif FUNCTION == FUNCTION_TANH
#define EDGES -1, -0.0f, 0, 1
#define QUICK quick_tanh(x)
#define PAIRS tanh_in_pairs(x)
INLINE Ball tanh_of(Ball x) {
    Ball rise = expm1_of(times_two_to(x, 1));
    return over(rise, plus(rise, ball_of_long(2)));
}
#define WIDE ball_top(x) < -40 ? beside(x, !x.negative) : just(tanh_of(x))

#elif FUNCTION == FUNCTION_ERF
#define EDGES -1, -0.0f, 0, 1
#define QUICK erf(at_most(at_least(x, -8), 8))
#define PAIRS erf_in_pairs(x)
#define WIDE \
    ball_top(x) >= 3 ? beside(x.negative ? negated(ONE) : ONE, !x.negative) : just(erf_of(x))

#elif FUNCTION == FUNCTION_SIGMOID
#define EDGES 0, 0.5f, 0.5f, 1
#define QUICK quick_share(1, -x)
#define PAIRS sigmoid_in_pairs(x)
#define WIDE just(sigmoid_of(x))

#elif FUNCTION == FUNCTION_SILU
#define EDGES GATED_EDGES
#define QUICK quick_share(at_least(x, -350), -x)
#define PAIRS silu_in_pairs(x)
#define WIDE GATED(64, sigmoid_of(x))

#elif FUNCTION == FUNCTION_HARDSWISH
#define EDGES GATED_EDGES
#define QUICK at_least(x, -3) * at_least(at_most(x + 3, 6), 0) * (1.0 / 6)
#define PAIRS hardswish_in_pairs(x)
INLINE Value hardswish_of(Ball x) {
    if (!is_below(x, 3)) return just(x);
    if (!is_below(negated(x), 3)) return vanishing(true);  // which rounds to -0
    if (ball_top(x) < -80) return beside(times_two_to(x, -1), false);
    return just(over_integer(times(x, plus(x, ball_of_long(3))), 6));
}
#define WIDE hardswish_of(x)

#elif FUNCTION == FUNCTION_GELU
#define EDGES GATED_EDGES
#define QUICK quick_gelu(x)
#define PAIRS gelu_in_pairs(x)
// The share of a normal distribution that lies below x. Far to the left, 1 + erf would cancel.
INLINE Ball normal_share(Ball x) {
    Ball t = times(x, ROOT_HALF);
    return times_two_to(is_below(x, -6) ? large_erfc(negated(t)) : plus(ONE, erf_of(t)), -1);
}
#define WIDE is_below(x, -64) ? vanishing(true) : GATED(10, normal_share(x))

#elif FUNCTION == FUNCTION_GELU_TANH
// The gate is (1 + tanh u) / 2, for u = sqrt(2 / pi) (x + 0.044715 x^3). That is the sigmoid of 2u.
#define EDGES GATED_EDGES
#define TWICE_U_LINEAR 0x1.9884533d43651p0  // 2 sqrt(2 / pi)
#define TWICE_U_CUBIC 0x1.2444f2a4d8b4bp-4  // that times 0.044715
#define QUICK \
    quick_share(at_least(x, -16), x * fma(x * x, (vreal)-TWICE_U_CUBIC, (vreal)-TWICE_U_LINEAR))
#define PAIRS gelu_tanh_in_pairs(x, error)
INLINE Ball twice_u(Ball x) {
    Ball cubic = over_integer(times(times(times(x, x), x), ball_of_long(44715)), 1000000);
    return times_two_to(times(plus(x, cubic), times(ROOT_HALF, ROOT_OF_ONE_OVER_PI)), 2);
}
#define WIDE GATED(10, sigmoid_of(twice_u(x)))
#endif

// Just beside 1, roots and logs are often a hair from a tie, so those three have tighter ones.
#ifndef QUICK_ERROR
#define QUICK_ERROR 0x1p-42
#endif

OUTLINE out_uint evaluate(Number number, int *fault) {
    const float edges[] = {EDGES};
    if (number.kind == UNDEFINED) return round_float(NAN, fault);
    // The zeros are edges 1 and 2, and each infinity lies one further out. This must stay a single
    // lookup: given a choice between two constant NaNs, the compiler for Arc B never ends.
    int is_infinite = number.kind == INFINITE;
    int edge = number.negative ? 1 - is_infinite : 2 + is_infinite;
    if (is_infinite || number.digits == 0) return round_float(edges[edge], fault);
    if (IS_ROOT_OR_LOG && number.negative) return round_float(NAN, fault);
    Ball x = ball_of(number);
    return round_value(WIDE, fault);
}

OUTLINE out_vbits evaluate_lanes(x_vbits x, out_vbits others, vmask lanes, vlong positions,
                                 Faults *faults) {
    UNPACK(out_uint, results, others);
    for (int lane = 0; lane < LANES; lane++) {
        int fault = FAULT_NONE;
        if (LANE(int, lanes, lane) && may_take_long(faults, &fault))
            results[lane] = evaluate(x_number(LANE(x_uint, x, lane)), &fault);
        note_fault(faults, LANE(long, positions, lane), fault);
    }
    return VLOAD(results);
}

#if HAS_PAIR_PATH
// The formula's value, and its relative error.
INLINE Scaled in_pairs(vreal x, vreal *error, vmask *settled) {
    *error = PAIR_ERROR;
    if (!IS_LINEAR_NEAR_ZERO) return PAIRS;
    // Low parts would underflow for a tiny x. A larger one that is still tiny has the same digits.
    const int lift = 2 * REAL_DIGITS + 4;
    vpower is_tiny = fabs(x) < power_of_two(LOWEST_NORMAL_POWER + REAL_DIGITS + 2);
    x = is_tiny ? x * power_of_two(lift) : x;
    Scaled value = PAIRS;
    value.power -= is_tiny & lift;
    return value;
}
#endif

// Soak tests measure the formula's error through an `apply` of their own.
#ifndef WITHOUT_APPLY
INLINE out_vbits apply(Cursor cursor, const Parameters *parameters, Faults *faults) {
    x_vbits bits = x_load(cursor);
    out_vbits result = 0;
    vmask settled = NO_LANE;
#if HAS_QUICK_PATH
    vreal x = x_real_value(bits);
    settled = x_fits_real(bits);
    // The formula may underflow for a tiny x, which is therefore left to the wide evaluator.
    if (x_UNIT < -900) settled &= MASK((x == 0) | ~(fabs(x) < 0x1p-900));
    result = round_within(QUICK, (vreal)QUICK_ERROR, &settled);
#elif HAS_PAIR_PATH
    vreal x = x_real_value(bits), error;
    settled = x_fits_real(bits);
    if (FUNCTION == FUNCTION_SQRT && REAL_BITS == 64) {  // which OpenCL rounds correctly
        result = real_to_out(sqrt(x), &settled);
    } else {
        Scaled value = in_pairs(x, &error, &settled);
        result = round_scaled(value, error, &settled);
    }
#endif
    if (USUALLY(ALL(settled))) return result;
    return evaluate_lanes(bits, result, present_lanes(cursor) & ~settled, lane_positions(cursor),
                          faults);
}
#endif
