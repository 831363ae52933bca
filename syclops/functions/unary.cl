// The unary functions. docs/proofs.md, "Unary functions". Each defines three macros:
//     EDGES    its values at -inf, -0, 0 and inf
//     QUICK    its formula for a vector of doubles `x`, with a relative error below 2^-43
//     WIDE     its Value at a Ball `x` that is not zero, which is also given as a Number, `number`
#include "functions/sine_erf.cl"
#include "functions/value.cl"
#include "functions/quick.cl"

#define ONE ball_of_long(1)
#define IS_ROOT_OR_LOG \
    (FUNCTION == FUNCTION_LOG || FUNCTION == FUNCTION_SQRT || FUNCTION == FUNCTION_RSQRT)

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
#define WIDE just(exp_of(x))

#elif FUNCTION == FUNCTION_LOG
#define EDGES NAN, -INFINITY, -INFINITY, INFINITY
#define LOG_OF_NEGATIVE_OR_SPECIAL (x < 0 ? (vreal)NAN : x)  // inf and NaN are their own logs
#define LOG_AT_EDGES (x == 0 ? (vreal)-INFINITY : LOG_OF_NEGATIVE_OR_SPECIAL)
#define QUICK (x > 0) & (x < INFINITY) ? quick_log(x) : LOG_AT_EDGES
#define WIDE just(log_of(x))

#elif FUNCTION == FUNCTION_SQRT
#define EDGES NAN, -0.0f, 0, INFINITY
#define QUICK sqrt(x)
#define WIDE just(root_of(x))

#elif FUNCTION == FUNCTION_RSQRT
#define EDGES NAN, -INFINITY, INFINITY, 0
#define QUICK rsqrt(x)
#define WIDE just(over(ONE, root_of(x)))

#elif FUNCTION == FUNCTION_SIN
#define EDGES NAN, -0.0f, 0, NAN
#define QUICK quick_sine(x, false)
#define WIDE ball_top(x) < -40 ? beside(x, !x.negative) : just(sine_of(number, false))

#elif FUNCTION == FUNCTION_COS
#define EDGES NAN, 1, 1, NAN
#define QUICK quick_sine(x, true)
#define WIDE just(sine_of(number, true))

#elif FUNCTION == FUNCTION_TANH
#define EDGES -1, -0.0f, 0, 1
#define QUICK quick_tanh(x)
INLINE Ball tanh_of(Ball x) {
    Ball rise = expm1_of(times_two_to(x, 1));
    return over(rise, plus(rise, ball_of_long(2)));
}
#define WIDE ball_top(x) < -40 ? beside(x, !x.negative) : just(tanh_of(x))

#elif FUNCTION == FUNCTION_ERF
#define EDGES -1, -0.0f, 0, 1
#define QUICK erf(at_most(at_least(x, -8), 8))
#define WIDE \
    ball_top(x) >= 3 ? beside(x.negative ? negated(ONE) : ONE, !x.negative) : just(erf_of(x))

#elif FUNCTION == FUNCTION_SIGMOID
#define EDGES 0, 0.5f, 0.5f, 1
#define QUICK quick_share(1, -x)
#define WIDE just(sigmoid_of(x))

#elif FUNCTION == FUNCTION_SILU
#define EDGES GATED_EDGES
#define QUICK quick_share(at_least(x, -350), -x)
#define WIDE GATED(64, sigmoid_of(x))

#elif FUNCTION == FUNCTION_HARDSWISH
#define EDGES GATED_EDGES
#define QUICK at_least(x, -3) * at_least(at_most(x + 3, 6), 0) * (1.0 / 6)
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
INLINE Ball twice_u(Ball x) {
    Ball cubic = over_integer(times(times(times(x, x), x), ball_of_long(44715)), 1000000);
    return times_two_to(times(plus(x, cubic), times(ROOT_HALF, ROOT_OF_ONE_OVER_PI)), 2);
}
#define WIDE GATED(10, sigmoid_of(twice_u(x)))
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
        if (LANE(int, lanes, lane))
            results[lane] = evaluate(x_number(LANE(x_uint, x, lane)), &fault);
        note_fault(faults, LANE(long, positions, lane), fault);
    }
    return VLOAD(results);
}

INLINE out_vbits apply(Cursor cursor, const Parameters *parameters, Faults *faults) {
    x_vbits bits = x_load(cursor);
    out_vbits result = 0;
    vmask settled = NO_LANE;
#if HAS_FAST_PATH
    vreal x = x_real_value(bits);
    settled = x_fits_real(bits);
    // The formula may underflow for a tiny x, which is therefore left to the wide evaluator.
    if (x_UNIT < -900) settled &= MASK((x == 0) | ~(fabs(x) < 0x1p-900));
    result = round_within(QUICK, 0x1p-42, &settled);
    if (USUALLY(ALL(settled))) return result;
#endif
    return evaluate_lanes(bits, result, present_lanes(cursor) & ~settled, lane_positions(cursor),
                          faults);
}
